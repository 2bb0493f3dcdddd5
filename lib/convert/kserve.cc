// Converts a KServe InferenceService.

#include <algorithm>

#include "lib/api/json_edits.h"
#include "lib/convert/pods.h"
#include "lib/convert/predictor.h"
#include "lib/text/text_file.h"

namespace spillway::convert {
namespace {

constexpr int kUsualPort = 8080;
constexpr int kUsualGrpcPort = 8081;

// Whether its pods are a plain Deployment's, as under KServe's Standard mode.
bool TakeIsStandard(Original& original, const Options& options) {
  std::string mode = original.TakeText("/metadata/annotations/serving.kserve.io~1deploymentMode");
  if (const std::string actual = original.TakeText("/status/deploymentMode"); !actual.empty()) mode = actual;
  if (!mode.empty()) return mode == "Standard" || mode == "RawDeployment";
  // KServe writes the annotation as it admits an object, unless the mode is Knative.
  if (!original.Peek("/metadata/uid").is_null()) return false;
  if (!options.manage)
    original.Check("it names no deploymentMode; Recommend works only if KServe's default is Standard");
  return true;
}

// KServe's servers take the last --model_name, and MLServer its environment's.
std::string ModelNameOf(const Json& server, std::string name) {
  constexpr std::string_view kJoined = "--model_name=";
  std::string previous;
  for (const Json& each : At(server, "/args")) {
    const std::string argument = TextAt(each, "");
    if (previous == "--model_name") name = argument;
    if (argument.starts_with(kJoined)) name = argument.substr(kJoined.size());
    previous = argument;
  }
  const std::string own = TextAt(Named(At(server, "/env"), "MLSERVER_MODEL_NAME"), "/value");
  return own.empty() ? name : own;
}

// Requests go to a transformer that shares the pod, and else to the server.
void FindPorts(const Predictor& predictor, const Options& options, Workload& workload) {
  const Json& containers = At(predictor.pod, "/spec/containers");
  const Json& transformer = Named(containers, kTransformerContainer);
  const Json& port =
      At(transformer.is_null() ? Named(containers, predictor.server) : transformer, "/ports/0");
  const bool is_grpc = IsGrpc(port) || predictor.protocol.starts_with("grpc");
  const int usual = is_grpc ? kUsualGrpcPort : kUsualPort;
  const int own = port.is_object() ? port.value("containerPort", usual) : usual;
  workload.port = options.port > 0 ? options.port : own;
  if (is_grpc) workload.grpc_port = own;
}

bool IsForKServe(std::string_view key) {
  const std::string_view domain = key.substr(0, key.find('/'));
  return domain.ends_with("kserve.io") || domain.ends_with("knative.dev");
}

// KServe copies the object's labels and annotations to its pods, and then the predictor's.
void ReadPodMetadata(Original& original, Json& pod) {
  for (const std::string& source : {std::string("/metadata"), kPredictor})
    Overlay(pod["metadata"], original.TakeEach(source, {"labels", "annotations"}));
  for (const std::string field : {"labels", "annotations"}) {
    std::vector<std::string> keys;
    for (const auto& [key, value] : pod["metadata"][field].items()) {
      if (IsForKServe(key)) keys.push_back(key);
    }
    for (const std::string& key : keys) pod["metadata"][field].erase(key);
    if (!keys.empty()) original.Drop(field + " " + Join(keys, ", "), "only KServe or Knative acts on them");
  }
}

// Gives the pod the labels that KServe would, and the workload their selector.
void AddSelector(const std::string& name, Workload& workload) {
  const Labels labels = {{"app", "isvc." + workload.target},
                         {"component", "predictor"},
                         {"serving.kserve.io/inferenceservice", name}};
  for (const auto& [key, value] : labels) {
    workload.pod["metadata"]["labels"][key] = value;
    workload.selector.requirements.push_back({.key = key, .values = {value}});
  }
}

Json TakeLimits(Original& original, bool standard) {
  Json limits = Json::object();
  for (const char* key : {"minReplicas", "maxReplicas"}) {
    if (original.Peek(kPredictor + "/" + key) > 0) limits.update(original.TakeEach(kPredictor, {key}));
  }
  original.TakeDefaults(kPredictor, {{"maxReplicas", 0}});
  if (standard && !limits.contains("maxReplicas")) {
    limits["maxReplicas"] = limits.value("minReplicas", 1);
    original.Check(
        "with no maxReplicas KServe stays at its minimum, so Spillway does; raise limits.maxReplicas");
  }
  return limits;
}

void DropRest(Original& original) {
  constexpr std::string_view kByObjective = "Spillway scales to keep the latency objective";
  constexpr std::string_view kNoCanary = "Spillway splits no traffic between revisions";
  original.DropRest(kPredictor,
                    {{"minReplicas", "scaling to zero needs a serverless endpoint"},
                     {"scaleMetric", kByObjective},
                     {"scaleMetricType", kByObjective},
                     {"scaleTarget", kByObjective},
                     {"autoScaling", kByObjective},
                     {"containerConcurrency", "a profile says how many calls a replica runs at once"},
                     {"batcher", "the gateway batches by deadline, once the variant has a profile"},
                     {"timeout", "a deadline is not an objective, which comes from --objective"},
                     {"canaryTrafficPercent", kNoCanary},
                     {"logger", "the gateway never logs a request's body"},
                     {"deploymentStrategy",
                      "Spillway starts a replica before it stops one, unless rollout.maxUnavailable"}});
  original.DropRest("/spec", {{"transformer",
                               "Spillway fronts only the predictor, so what it is sent must be "
                               "transformed already; point the transformer at its Service"},
                              {"explainer", "requests to :explain must still go to KServe"},
                              {"canary", kNoCanary}});
}

}  // namespace

Result<Workload> ReadKServe(Original& original, Sources& sources, const Options& options) {
  const std::string name = TextAt(original.Peek("/metadata"), "/name");
  const bool standard = TakeIsStandard(original, options);
  if (!standard && !options.manage) {
    return Fail(
        "Knative or ModelMesh runs it, and would stop the pods if requests went around it, so mode Recommend "
        "has no safe target; --mode Manage starts replicas of its own beside them");
  }
  Result<Predictor> predictor = ReadPredictor(original, sources, options);
  if (!predictor.ok()) return predictor.error();

  Workload workload{.target = name + "-predictor",
                    .pod = predictor->pod,
                    .container = predictor->server,

                    .protocol = predictor->protocol.ends_with("v2") ? "OpenInference" : "KServeV1",
                    .model = ModelNameOf(predictor->Server(), name),
                    .spec = {{"limits", TakeLimits(original, standard)}}};
  FindPorts(*predictor, options, workload);
  for (Json& container : workload.pod["spec"]["containers"])
    Overlay(container["env"], Json::array({{{"name", "INFERENCE_SERVICE_NAME"}, {"value", name}}}));
  ReadPodMetadata(original, workload.pod);
  AddSelector(name, workload);
  DropRest(original);
  return workload;
}

}  // namespace spillway::convert
