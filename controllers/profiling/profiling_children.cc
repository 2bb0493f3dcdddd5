#include "controllers/profiling/profiling_children.h"

#include <cmath>

#include "controllers/service/replica_children.h"
#include "lib/api/fields.h"
#include "lib/api/names.h"
#include "lib/api/profiling_report.h"

namespace spillway {
namespace {

// How long past its deadline a Job keeps its findings for an operator that is away.
constexpr Seconds kLinger = 5min;
constexpr int kRestarts = 3;

// Kubernetes would replace $(NAME) in an argument.
std::string Literal(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped.append(c == '$' ? 2 : 1, c);
  return escaped;
}

Json Arguments(const InferenceService& service, const Profiling& profiling, const ProfilingTask& task) {
  Json arguments = {"profile", "job", "--address=$(POD_IP)", "--journal=/profiling/state/journal"};
  const auto add = [&](std::string_view flag, const auto& value) {
    arguments.push_back(Literal(std::format("--{}={}", flag, value)));
  };
  add("namespace", service.ns);
  add("group", kTrialGroupPrefix + task.id);
  add("candidates", Dump(ToJson(task.candidates)));
  add("samples", "/profiling/samples/" + profiling.path);
  add("protocol", service.protocol);
  add("model", service.model_name);
  add("unit", service.slo.CountsTokens() ? "Tokens" : "Rows");
  add("objective", FormatDuration(service.slo.Usable()));
  add("margin", profiling.margin);
  add("calls", profiling.calls);
  for (const int size : profiling.batch_sizes) add("batch-sizes", size);
  add("deadline", std::llround(task.deadline.time_since_epoch().count()));
  add("wait-for-room", FormatDuration(task.wait_for_room));
  add("max-cost", task.max_cost);
  return arguments;
}

void Mount(Json& pod, const std::string& name, Json volume, bool read_only) {
  volume["name"] = "profiling-" + name;
  pod["containers"][0]["volumeMounts"].push_back(
      {{"name", volume["name"]}, {"mountPath", "/profiling/" + name}, {"readOnly", read_only}});
  pod["volumes"].push_back(std::move(volume));
}

}  // namespace

std::string JobName(const InferenceService& service, std::string_view id) {
  return std::format("{}-p{}", service.name, id);
}

Child ProfilingJob(const InferenceService& service, const ProfilingTask& task, Json gateway_pod,
                   TimePoint now) {
  const Profiling& profiling = service.profiling.value();
  const Labels labels = RoleLabels(service, "profiler");
  gateway_pod["metadata"]["labels"].update(Json(labels));
  KeepFromAutoscaler(gateway_pod);  // Its journal would go with its node.
  Json& pod = gateway_pod["spec"];
  pod["restartPolicy"] = "OnFailure";
  pod.erase("topologySpreadConstraints");
  // Drop the sidecars: one that never exits would keep a failed Job alive.
  pod["containers"] = Json::array({pod["containers"][0]});
  Json& container = pod["containers"][0];
  for (const char* key : {"readinessProbe", "livenessProbe", "lifecycle"}) container.erase(key);
  container["args"] = Arguments(service, profiling, task);
  Mount(pod, "state", {{"emptyDir", Json::object()}}, false);
  if (!profiling.claim.empty()) {
    Mount(pod, "samples", {{"persistentVolumeClaim", {{"claimName", profiling.claim}, {"readOnly", true}}}},
          true);
  } else if (!profiling.config_map.empty()) {
    Mount(pod, "samples", {{"configMap", {{"name", profiling.config_map}}}}, true);
  }
  return MakeChild(service, kJobs, "Job", JobName(service, task.id), labels,
                   {{"spec",
                     {{"backoffLimit", kRestarts},
                      {"activeDeadlineSeconds", std::llround((task.deadline + kLinger - now).count())},
                      {"ttlSecondsAfterFinished", 0},
                      {"template", std::move(gateway_pod)}}}});
}

Child TrialDeployment(const InferenceService& service, const ProfilingTask& task, Group candidate,
                      const NodePool& pool, const std::string& trial, const Json& job) {
  const Variant& variant = *service.FindVariant(candidate.variant);
  candidate.name = kTrialGroupPrefix + task.id;
  Child child = GroupDeployment(service, variant, candidate, pool);
  child.object["metadata"]["ownerReferences"] = {{{"apiVersion", kJobs.api_version},
                                                  {"kind", "Job"},
                                                  {"name", At(job, "/metadata/name")},
                                                  {"uid", At(job, "/metadata/uid")},
                                                  {"controller", true}}};
  Json& spec = child.object["spec"];
  spec["strategy"] = {{"type", "Recreate"}};
  Json& pod = spec["template"];
  for (Json* labels :
       {&child.object["metadata"]["labels"], &spec["selector"]["matchLabels"], &pod["metadata"]["labels"]}) {
    (*labels)[kRoleLabel] = "trial";
  }
  pod["metadata"]["annotations"][kTrialAnnotation] = trial;
  pod["spec"]["terminationGracePeriodSeconds"] = 5;
  Json& server = pod["spec"]["containers"][variant.container];
  for (Json& container : pod["spec"]["containers"]) {
    if (container.contains("lifecycle")) container["lifecycle"].erase("preStop");
  }
  // Set limits, or the replica would borrow resources on an idle node that it will not have on a full one,
  // and disturb its neighbours.
  for (const auto& [name, amount] : candidate.resources) {
    if (name != kDisk) server["resources"]["limits"][name] = FormatQuantity(amount);
  }
  return child;
}

Child MeasuredProfile(const InferenceService& service, const Variant& variant, const std::string& pool,
                      const std::string& endpoint, const Json& shapes) {
  const std::string name = std::format("{}-{}-{}-{}", service.name, variant.name, pool,
                                       Fingerprint({variant.revision, variant.template_hash, endpoint}));
  Json spec = {{"service", service.name},
               {"variant", variant.name},
               {"pool", pool},
               {"revision", variant.revision},
               {"templateHash", variant.template_hash},
               {"shapes", shapes}};
  if (service.slo.CountsTokens()) spec["unit"] = "Tokens";
  return MakeChild(service, kube::kModelProfiles, "ModelProfile", name, {{kServiceLabel, service.name}},
                   {{"spec", spec}});
}

}  // namespace spillway
