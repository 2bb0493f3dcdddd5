#include "controllers/children.h"

#include "lib/api/names.h"

namespace spillway {

Child MakeChild(const InferenceService& service, const kube::Resource& resource, std::string_view kind,
                std::string_view name, const Labels& labels, Json body) {
  body["apiVersion"] = resource.api_version;
  body["kind"] = kind;
  Json& metadata = body["metadata"];
  metadata["name"] = name;
  metadata["namespace"] = service.ns;
  metadata["labels"] = labels;
  metadata["labels"]["app.kubernetes.io/managed-by"] = "spillway";
  metadata["ownerReferences"] = {{{"apiVersion", kApiVersion},
                                  {"kind", "InferenceService"},
                                  {"name", service.name},
                                  {"uid", service.uid},
                                  {"controller", true},
                                  {"blockOwnerDeletion", true}}};
  return {.kind = resource, .object = std::move(body)};
}

Child MeshService(const InferenceService& service, std::string_view name, const Labels& selector,
                  const std::set<int>& ports) {
  // A pod that is stopping is still called, and is no longer Ready.
  Json spec = {{"clusterIP", "None"}, {"selector", selector}, {"publishNotReadyAddresses", true}};
  // Istio routes an HTTP port by the Host header, and knows a pod's address only on a TCP port.
  for (const int port : ports)
    spec["ports"].push_back({{"name", std::format("tcp-{}", port)}, {"port", port}, {"appProtocol", "tcp"}});
  return MakeChild(service, kube::kServices, "Service", name, selector, {{"spec", std::move(spec)}});
}

Labels RoleLabels(const InferenceService& service, std::string_view role) {
  return {{kServiceLabel, service.name}, {kRoleLabel, std::string(role)}};
}

}  // namespace spillway
