// Converts a KServe InferenceService.

#include <algorithm>

#include "lib/api/json_edits.h"
#include "lib/convert/autoscalers.h"
#include "lib/convert/kserve_scaling.h"
#include "lib/convert/pods.h"
#include "lib/convert/predictor.h"
#include "lib/convert/servers.h"
#include "lib/text/text_file.h"

namespace spillway::convert {
namespace {

constexpr int kUsualPort = 8080;
constexpr int kUsualGrpcPort = 8081;

// Requests go to a transformer that shares the pod, under Knative to the one container that has a port, and
// else to the server. Returns that container's name.
std::string FrontOf(const Predictor& predictor, KServeMode mode) {
  const Json& containers = At(predictor.pod, "/spec/containers");
  if (!Named(containers, kTransformerContainer).is_null()) return kTransformerContainer;
  const auto has_port = [](const Json& container) { return !At(container, "/ports").empty(); };
  if (mode != KServeMode::kKnative || std::ranges::count_if(containers, has_port) != 1)
    return predictor.server;
  const std::string name = TextAt(*std::ranges::find_if(containers, has_port), "/name");
  return name.empty() ? predictor.server : name;
}

void FindPorts(const Predictor& predictor, const std::string& front, const Options& options,
               Workload& workload, Original& original) {
  Json& container = ServerIn(workload.pod, front);
  const Json& port = At(container, "/ports/0");
  const bool is_grpc =
      IsGrpc(port) || (front == predictor.server && predictor.protocol.value.starts_with("grpc"));
  const int usual = is_grpc ? kUsualGrpcPort : kUsualPort;
  const int own =
      port.is_object() ? container["ports"][0].emplace("containerPort", usual).first->get<int>() : usual;
  workload.port = options.port > 0 ? options.port : own;
  if (!is_grpc) return;
  // A --port that is not the server's may be that of a proxy which checks callers, and gRPC must not go
  // around it.
  const auto is_chosen = [&](const Json& each) { return At(each, "/containerPort") == workload.port; };
  if (workload.port == own || std::ranges::any_of(At(container, "/ports"), is_chosen) ||
      ReadServer(container, predictor.runtime_type).port == workload.port) {
    workload.grpc_port = own;
  } else {
    original.Drop(std::format("gRPC port {}", own),
                  "--port may be a proxy's, which calls to it would go around; if it is not, set grpcPort");
  }
}

// Gives the containers the variables that KServe and Knative would.
void AddVariables(const std::string& name, KServeMode mode, const std::string& front_name, Json& pod) {
  for (Json& container : pod["spec"]["containers"])
    Overlay(container["env"], Json::array({{{"name", "INFERENCE_SERVICE_NAME"}, {"value", name}}}));
  Json& front = ServerIn(pod, front_name);
  if (mode != KServeMode::kKnative || !Named(front["env"], "PORT").is_null()) return;
  const Json& port = At(front, "/ports/0/containerPort");
  // It goes first, since other variables may be made of it.
  front["env"].insert(front["env"].begin(),
                      Json{{"name", "PORT"}, {"value", Dump(port.is_null() ? Json(kUsualPort) : port)}});
}

bool IsForKServe(std::string_view key) {
  const std::string_view domain = key.substr(0, key.find('/'));
  return domain.ends_with("kserve.io") || domain.ends_with("knative.dev") ||
         domain == "security.opendatahub.io";
}

// KServe copies the object's labels and annotations to its pods, and then the predictor's.
void ReadPodMetadata(Original& original, Json& pod) {
  for (const std::string& source : {std::string("/metadata"), kPredictor})
    Overlay(pod["metadata"], original.TakeEach(source, {"labels", "annotations"}));
  if (At(pod, "/metadata/annotations/security.opendatahub.io~1enable-auth") == "true") {
    original.Check(
        "OpenShift AI checks its callers, and the new Service does not until you set gateway.apiKeys");
  }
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

void DropRest(Original& original) {
  constexpr std::string_view kNoCanary = "Spillway splits no traffic between revisions";
  constexpr std::string_view kByOwnAutoscaler = "the bounds are those of your own autoscaler";
  constexpr std::string_view kInDeployment =
      "replicas are a Deployment's pods, which run until they are stopped";
  original.TakeDefaults(kPredictor, {{"restartPolicy", "Always"}});
  original.DropRest(kPredictor,
                    {{"minReplicas", kByOwnAutoscaler},
                     {"maxReplicas", kByOwnAutoscaler},
                     {"activeDeadlineSeconds", kInDeployment},
                     {"restartPolicy", kInDeployment},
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

Result<Workload> ReadKServe(Original& original, const Neighbours& neighbours, Sources& sources,
                            const Options& options) {
  const std::string name = TextAt(original.Peek("/metadata"), "/name");
  const KServeMode mode = TakeMode(original);
  if (mode != KServeMode::kStandard && !options.manage) {
    return Fail(
        "Knative or ModelMesh runs it, and would stop the pods if requests went around it, so mode Recommend "
        "has no safe target; --mode Manage starts replicas of its own beside them");
  }
  Result<Predictor> predictor = ReadPredictor(original, sources, options);
  if (!predictor.ok()) return predictor.error();

  Workload workload{.target = name + "-predictor",
                    .pod = predictor->pod,
                    .container = predictor->server,
                    .runtime_type = predictor->runtime_type,
                    .protocol = {predictor->protocol.value.ends_with("v2") ? "OpenInference" : "KServeV1",
                                 predictor->protocol.is_certain},
                    .model = {name}};
  TakeLimits(original, mode, neighbours, workload);
  const std::string front = FrontOf(*predictor, mode);
  if (front == kTransformerContainer) {
    workload.transformer = front;
  } else if (!ReadServer(ServerIn(workload.pod, front)).name.empty()) {
    workload.container = front;
  }
  FindPorts(*predictor, front, options, workload, original);
  AddVariables(name, mode, front, workload.pod);
  ReadPodMetadata(original, workload.pod);
  AddSelector(name, workload);
  DropRest(original);
  return workload;
}

}  // namespace spillway::convert
