// The InferenceService that a workload becomes.

#include "lib/api/inference_service.h"

#include <algorithm>

#include "lib/api/json_edits.h"
#include "lib/api/names.h"
#include "lib/convert/calls.h"
#include "lib/convert/pod_defaults.h"
#include "lib/convert/pods.h"
#include "lib/convert/workload.h"

namespace spillway::convert {
namespace {

// The original's own Service usually has its name, whether or not we were shown it.
Result<std::string> ChooseServiceName(const std::string& name, const Neighbours& neighbours) {
  // What Spillway made for this service before does not count.
  const auto is_taken = [&](const Kind& kind, const std::string& wanted) {
    const Labels* labels = neighbours.Find(kind, wanted);
    return labels != nullptr && !Matches({{kServiceLabel, name}}, *labels);
  };
  const std::string gateway = name + "-gateway";
  if (is_taken(kDeployment, gateway) || is_taken(kBudget, gateway))
    return Fail("Spillway would need the name {}, which is taken; choose another --name", gateway);
  if (is_taken(kService, name + kReplicasSuffix)) {
    return Fail("Spillway would need the name {}{}, which is taken; choose another --name", name,
                kReplicasSuffix);
  }
  std::string chosen = name + "-spillway";
  for (int n = 2; is_taken(kService, chosen); ++n) chosen = std::format("{}-spillway-{}", name, n);
  return chosen;
}

void NoteBudget(Original budget, const Selector& selector) {
  if (selector.requirements.empty()) {
    budget.Check("it selects every pod, so it takes the place of Spillway's own; make it require a label");
    return;
  }
  budget.Drop("spec",
              "Spillway gives the replicas a budget of their own, which follows their number; this one stays "
              "for the original's pods");
}

Result<> SetApartFromNeighbours(Workload& workload, const std::string& name, const Neighbours& neighbours,
                                Original& original) {
  std::vector<Selector> selectors = {workload.selector};
  bool has_service = false;
  for (const auto& [object, selector] : neighbours.ThatSelect(workload.pod)) {
    if (kBudget.Has(object)) NoteBudget(original.Beside(object), selector);
    if (!selector.requirements.empty()) selectors.push_back(selector);
    has_service = has_service || kService.Has(object);
  }
  return SetApart(workload.pod, name, selectors, neighbours.complete() || has_service, original);
}

Result<> CheckPod(const Workload& workload, Original& original) {
  const Json& spec = At(workload.pod, "/spec");
  for (const Json& container : At(spec, "/containers")) {
    if (TextAt(container, "/image").empty())
      return Fail("container {} has no image", TextAt(container, "/name"));
    for (const Json& mount : At(container, "/volumeMounts")) {
      if (const std::string volume = TextAt(mount, "/name"); Named(At(spec, "/volumes"), volume).is_null()) {
        return Fail("container {} mounts the volume {}, which the pod lacks", TextAt(container, "/name"),
                    volume);
      }
    }
  }
  if (!workload.container.empty() && Named(At(spec, "/containers"), workload.container).is_null())
    return Fail("it has no container {}", workload.container);
  if (workload.container.empty() && At(spec, "/containers").size() > 1)
    return Fail("say with --container which one is the model server");
  if (!At(spec, "/nodeSelector").empty() || !At(spec, "/affinity/nodeAffinity").empty() ||
      spec.contains("nodeName"))
    original.Check("the pod still chooses its nodes, so each pool's nodes must be among those");
  const auto is_claim = [](const Json& volume) { return volume.contains("persistentVolumeClaim"); };
  if (std::ranges::any_of(At(spec, "/volumes"), is_claim))
    original.Check("replicas on several nodes will mount its PersistentVolumeClaim, so that must allow it");
  return {};
}

Json VariantOf(Workload workload, const Options& options) {
  Json& pod = workload.pod;
  for (const char* key : {"labels", "annotations"}) {
    if (pod["metadata"][key].empty()) pod["metadata"].erase(key);
  }
  if (pod["metadata"].empty()) pod.erase("metadata");
  Json variant = {{"name", "original"}, {"pools", options.pools}, {"port", workload.port}, {"template", pod}};
  if (workload.grpc_port > 0) variant["grpcPort"] = workload.grpc_port;
  if (At(pod, "/spec/containers").size() > 1) variant["container"] = workload.container;
  return variant;
}

Json SpecOf(const Workload& workload, const std::string& service_name, const Options& options) {
  Json spec = workload.spec;
  const Objective& slo = options.objective;
  spec["slo"][slo.CountsTokens() ? "firstToken" : "latency"] = FormatDuration(slo.latency);
  if (slo.CountsTokens()) spec["slo"]["perToken"] = FormatDuration(slo.per_token);
  if (options.percentile) spec["slo"]["percentile"] = *options.percentile;
  spec["mode"] = options.manage ? "Manage" : "Recommend";
  if (!options.manage) spec["recommend"]["targetRef"] = {{"kind", "Deployment"}, {"name", workload.target}};
  spec["protocol"] = workload.protocol.value;
  if (!workload.model.value.empty()) spec["modelName"] = workload.model.value;
  spec["service"]["name"] = service_name;
  spec["variants"] = Json::array({VariantOf(workload, options)});
  if (spec["limits"].empty()) spec.erase("limits");
  return WithoutNulls(spec);
}

}  // namespace

Result<Json> ToInferenceService(Workload workload, const std::string& name, const Neighbours& neighbours,
                                const Options& options, Original& original) {
  if (!options.manage && neighbours.complete() && neighbours.Find(kDeployment, workload.target) == nullptr)
    return Fail("mode Recommend needs its Deployment {}, which the cluster lacks", workload.target);
  if (!options.container.empty()) workload.container = options.container;
  FillPodDefaults(workload);
  if (const Result<> checked = CheckPod(workload, original); !checked.ok()) return checked.error();
  if (const Result<> settled = SettleCalls(workload, neighbours, options, original); !settled.ok())
    return settled.error();
  if (At(workload.spec, "/limits/minReplicas") == 0) {
    original.Check(
        "it keeps scaling to zero, so the first request after an idle time waits for a start-up; "
        "limits.minReplicas: 1 keeps the objective for that one too");
  }
  if (const Result<> set = SetApartFromNeighbours(workload, name, neighbours, original); !set.ok())
    return set.error();
  const Result<std::string> service_name = ChooseServiceName(name, neighbours);
  if (!service_name.ok()) return service_name.error();

  Json resource = {{"apiVersion", kApiVersion},
                   {"kind", "InferenceService"},
                   {"metadata", original.TakeEach("/metadata", {"namespace"})},
                   {"spec", SpecOf(workload, *service_name, options)}};
  resource["metadata"]["name"] = name;
  original.DropMetadata();
  original.DropRest("");
  const Result<InferenceService> parsed = ParseInferenceService(resource);
  if (!parsed.ok()) return Fail("Spillway would refuse the result: {}", parsed.error().message);
  original.Check(
      std::format("clients reach Spillway at the Service {}, port {}; none goes there until you send it",
                  *service_name, parsed->service.port));
  return resource;
}

}  // namespace spillway::convert
