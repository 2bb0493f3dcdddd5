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

Labels RoleLabels(const InferenceService& service, std::string_view role) {
  return {{kServiceLabel, service.name}, {kRoleLabel, std::string(role)}};
}

}  // namespace spillway
