// The InferenceService that a workload becomes.

#include "lib/api/inference_service.h"

#include <algorithm>

#include "lib/api/json_edits.h"
#include "lib/api/names.h"
#include "lib/convert/engine_flags.h"
#include "lib/convert/pods.h"
#include "lib/convert/workload.h"

namespace spillway::convert {
namespace {

// Whether one of `objects` is named `wanted`, not counting what Spillway made for the service `name`.
bool IsTaken(const std::vector<Json>& objects, const std::string& wanted, const std::string& name) {
  return std::ranges::any_of(objects, [&](const Json& object) {
    return At(object, "/metadata/name") == wanted && !Matches({{kServiceLabel, name}}, LabelsOf(object));
  });
}

// The original's own Service usually has its name, whether or not we were shown it.
Result<std::string> ChooseServiceName(const std::string& name, const Neighbours& neighbours) {
  const std::string gateway = name + "-gateway";
  if (IsTaken(neighbours.deployments, gateway, name) || IsTaken(neighbours.budgets, gateway, name))
    return Fail("Spillway would need the name {}, which is taken; choose another --name", gateway);
  if (IsTaken(neighbours.services, name + kReplicasSuffix, name)) {
    return Fail("Spillway would need the name {}{}, which is taken; choose another --name", name,
                kReplicasSuffix);
  }
  std::string chosen = name + "-spillway";
  for (int n = 2; IsTaken(neighbours.services, chosen, name); ++n)
    chosen = std::format("{}-spillway-{}", name, n);
  return chosen;
}

Result<> SetApartFromNeighbours(Workload& workload, const std::string& name, const Neighbours& neighbours,
                                Original& original) {
  std::vector<Selector> selectors = {workload.selector};
  bool has_service = false;
  for (const std::vector<Json>* objects : {&neighbours.services, &neighbours.budgets}) {
    for (const Json& object : *objects) {
      const Result<Selector> selector = SelectorOf(At(object, "/spec/selector"));
      if (!selector.ok()) return Fail("{}: {}", TitleOf(object), selector.error().message);
      if (selector->requirements.empty() || !selector->Selects(LabelsOf(workload.pod))) continue;
      selectors.push_back(*selector);
      has_service = has_service || kService.Has(object);
      if (kBudget.Has(object)) original.Drop(TitleOf(object), "it goes on covering only the original's pods");
    }
  }
  return SetApart(workload.pod, name, selectors, neighbours.complete || has_service, original);
}

Result<> CheckPod(const Workload& workload, Original& original) {
  const Json& spec = At(workload.pod, "/spec");
  for (const Json& container : At(spec, "/containers")) {
    if (TextAt(container, "/image").empty())
      return Fail("container {} has no image", TextAt(container, "/name"));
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

// Takes the names of a language model and its adapters from the server's command line.
Result<> ReadLanguageModel(Workload& workload, const Options& options, Original& original) {
  const Json& containers = At(workload.pod, "/spec/containers");
  const std::optional<EngineFlags> engine =
      ReadEngineFlags(workload.container.empty() ? containers[0] : Named(containers, workload.container));
  if (!options.objective.CountsTokens()) {
    if (engine) {
      original.Check(
          "its server is a language model's; if it writes text, give --first-token and --per-token in place "
          "of --objective");
    }
    return {};
  }
  workload.protocol = "OpenAI";
  if (engine && !engine->model.empty()) workload.model = engine->model;
  if (engine && !engine->adapters.empty()) workload.spec["adapters"] = engine->adapters;
  if (workload.model.empty() && options.model.empty())
    return Fail("its command line does not name the model; give what clients call it with --model");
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
  spec["protocol"] = options.protocol.empty() ? workload.protocol : options.protocol;
  if (const std::string& model = options.model.empty() ? workload.model : options.model; !model.empty())
    spec["modelName"] = model;
  spec["service"]["name"] = service_name;
  spec["variants"] = Json::array({VariantOf(workload, options)});
  if (spec["limits"].empty()) spec.erase("limits");
  return WithoutNulls(spec);
}

}  // namespace

Result<Json> ToInferenceService(Workload workload, const std::string& name, const Neighbours& neighbours,
                                const Options& options, Original& original) {
  const auto is_target = [&](const Json& each) { return At(each, "/metadata/name") == workload.target; };
  if (!options.manage && neighbours.complete && std::ranges::none_of(neighbours.deployments, is_target))
    return Fail("mode Recommend needs its Deployment {}, which the cluster lacks", workload.target);
  if (!options.container.empty()) workload.container = options.container;
  if (const Result<> checked = CheckPod(workload, original); !checked.ok()) return checked.error();
  if (const Result<> read = ReadLanguageModel(workload, options, original); !read.ok()) return read.error();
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
