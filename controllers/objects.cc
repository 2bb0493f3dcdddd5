#include "controllers/objects.h"

#include <spdlog/spdlog.h>

#include <charconv>

#include "lib/api/fields.h"
#include "lib/api/names.h"
#include "lib/api/pod_requests.h"
#include "lib/kube/conditions.h"
#include "lib/text/encodings.h"

namespace spillway {
namespace {

template <typename Spec>
Declared<Spec> Declare(const Json& object, const std::string& kind, Result<Spec> spec) {
  return {{.subject = {.kind = kind,
                       .ns = TextAt(object, "/metadata/namespace"),
                       .name = TextAt(object, "/metadata/name"),
                       .uid = TextAt(object, "/metadata/uid")},
           .generation = static_cast<int64_t>(NumberAt(object, "/metadata/generation")),
           .deleting = !At(object, "/metadata/deletionTimestamp").is_null(),
           .version = TextAt(object, "/metadata/resourceVersion"),
           .status_hash = Fingerprint(At(object, "/status"))},
          std::move(spec)};
}

// The parsed resources, or none. The API server has validated them, so parsing fails only if they are absent.
Resources OrNone(Result<Resources> resources) { return resources.ok() ? *std::move(resources) : Resources(); }

const Json& ControllerOf(const Json& object) {
  for (const Json& owner : At(object, "/metadata/ownerReferences")) {
    if (At(owner, "/controller") == true) return owner;
  }
  static const Json kNone;
  return kNone;
}

// Whether `node` is about to be taken away. There is no standard signal, so this checks those of AWS's
// termination handler, Karpenter, cluster-autoscaler, GKE and AKS.
bool HasNotice(const Json& node) {
  constexpr std::array<std::string_view, 4> kTaints = {
      "aws-node-termination-handler/spot-itn", "karpenter.sh/disrupted", "ToBeDeletedByClusterAutoscaler",
      "cloud.google.com/impending-node-termination"};
  return kube::IsTrue(At(node, "/status/conditions"), "PreemptionScheduled") ||
         std::ranges::any_of(At(node, "/spec/taints"), [&](const Json& taint) {
           return std::ranges::count(kTaints, TextAt(taint, "/key")) > 0;
         });
}

Labels LabelsOf(const Json& object) { return At(object, "/metadata").value("labels", Labels()); }

TimePoint CreationOf(const Json& object) {
  return ParseTime(TextAt(object, "/metadata/creationTimestamp")).value_or(TimePoint());
}

std::string RefusalOf(const Json& deployment) {
  for (const Json& condition : At(deployment, "/status/conditions")) {
    if (TextAt(condition, "/reason") == "FailedCreate") return TextAt(condition, "/message");
  }
  return "";
}

std::string TextIn(const Json& map, const std::string& key) {
  return map.is_object() ? map.value(key, "") : "";
}

}  // namespace

std::string LabelOf(const Json& object, const std::string& name) {
  return TextIn(At(object, "/metadata/labels"), name);
}

std::string AnnotationOf(const Json& object, const std::string& name) {
  return TextIn(At(object, "/metadata/annotations"), name);
}

std::optional<ServiceObject> TrimService(const Json& object) {
  ServiceObject service{Declare(object, "InferenceService", ParseInferenceService(object))};
  if (Result<Plan> plan = ParsePlan(At(object, "/status/plan")); plan.ok()) service.plan = *std::move(plan);
  service.conditions = At(object, "/status/conditions");
  service.gateways = PlacementIn(object);
  service.labels = LabelsOf(object);
  service.approved = AnnotationOf(object, kApproveAnnotation);
  service.status_text = Dump(At(object, "/status"));
  if (service.spec.ok() && service.spec->profiling) {
    service.source = {{"metadata", {{"name", service.subject.name}}}, {"spec", At(object, "/spec")}};
  }
  return service;
}

std::optional<PoolObject> TrimPool(const Json& object) {
  return PoolObject{Declare(object, "CapacityPool", ParseCapacityPool(object)), At(object, "/status"),
                    At(object, "/metadata").value("finalizers", std::vector<std::string>())};
}

CapacityPool PoolObject::Real() const {
  CapacityPool pool = *spec;
  if (pool.nodes && deleting) {
    pool.nodes->min = 0;
    // Lift the limit so that every replica that must stay is counted. No plan grows in a deleted pool.
    pool.nodes->max = std::numeric_limits<int>::max();
  }
  if (!pool.nodes || NumberAt(status, "/observedGeneration") != static_cast<double>(generation)) return pool;
  const Resources real = OrNone(ParseResources(At(status, "/allocatable")));
  for (auto& [name, amount] : pool.nodes->allocatable) {
    if (real.contains(name)) amount = real.at(name);
  }
  if (const Result<Seconds> seen = ParseDuration(TextAt(status, "/linger")); seen.ok())
    pool.nodes->linger = std::max(pool.nodes->linger, *seen);
  if (pool.nodes->scaling == Scaling::kFixed) {
    pool.nodes->max = std::min(pool.nodes->max, static_cast<int>(NumberAt(status, "/nodes")));
  }
  return pool;
}

std::optional<ModelProfile> TrimProfile(const Json& object) {
  Result<ModelProfile> profile = ParseModelProfile(object);
  if (profile.ok()) return *std::move(profile);
  spdlog::warn("ignoring ModelProfile {}: {}", kube::KeyOf(object), profile.error().message);
  return std::nullopt;
}

std::optional<PodObject> TrimPod(const Json& object) {
  const std::string phase = TextAt(object, "/status/phase");
  if (phase == "Succeeded" || phase == "Failed") return std::nullopt;
  const std::string controller = TextAt(ControllerOf(object), "/kind");
  PodObject pod{.ns = TextAt(object, "/metadata/namespace"),
                .name = TextAt(object, "/metadata/name"),
                .node = TextAt(object, "/spec/nodeName"),
                // A pod on the host's network would lead the operator to whatever listens on that node.
                .address = At(object, "/spec/hostNetwork") == true ? "" : TextAt(object, "/status/podIP"),
                .service = LabelOf(object, kServiceLabel),
                .group = LabelOf(object, kGroupLabel),
                .pool = LabelOf(object, kPoolLabel),
                .requests = OrNone(PodRequests(At(object, "/spec"))),
                .is_gateway = LabelOf(object, kRoleLabel) == "gateway",
                .goes_with_node = controller == "DaemonSet" || controller == "Node",
                .ready = kube::IsTrue(At(object, "/status/conditions"), "Ready"),
                .terminating = !At(object, "/metadata/deletionTimestamp").is_null()};
  if (!pod.service.empty()) {
    pod.labels = LabelsOf(object);
    std::erase_if(pod.labels, [](const auto& label) {
      return label.first.starts_with("spillway.dev/") || label.first == "pod-template-hash";
    });
  }
  if (pod.is_gateway) pod.account = TextAt(object, "/spec/serviceAccountName");
  pod.has_own_stop_hook = std::ranges::any_of(At(object, "/spec/containers"), [](const Json& container) {
    const Json& hook = At(container, "/lifecycle/preStop");
    return !hook.is_null() && !hook.contains("sleep");
  });
  if (controller == "Job") pod.job = TextAt(ControllerOf(object), "/name");
  for (const Json& container : At(object, "/status/containerStatuses")) {
    const bool killed = TextAt(container, "/lastState/terminated/reason") == "OOMKilled";
    if (killed) pod.killed_for_memory.push_back(TextAt(container, "/name"));
  }
  const std::string cost = AnnotationOf(object, kDeletionCostAnnotation);
  std::from_chars(cost.data(), cost.data() + cost.size(), pod.deletion_cost);
  return pod;
}

std::optional<NodeObject> TrimNode(const Json& object) {
  return NodeObject{.name = TextAt(object, "/metadata/name"),
                    .labels = LabelsOf(object),
                    .allocatable = OrNone(ParseResources(At(object, "/status/allocatable"))),
                    .machine = AnnotationOf(object, "cluster.x-k8s.io/machine"),
                    .draining_for = AnnotationOf(object, kDrainingAnnotation),
                    .created = CreationOf(object),
                    .ready = kube::IsTrue(At(object, "/status/conditions"), "Ready"),
                    .unschedulable = At(object, "/spec/unschedulable") == true,
                    .is_aks = !LabelOf(object, "kubernetes.azure.com/cluster").empty(),
                    .has_notice = HasNotice(object)};
}

std::optional<BudgetObject> TrimBudget(const Json& object) {
  const Json& selector = At(object, "/spec/selector");
  BudgetObject budget{.ns = TextAt(object, "/metadata/namespace")};
  const auto read = [&](Fields& fields) { budget.selector = ReadSelector(fields); };
  if (selector.is_null() || !Fields::Parse(selector, "selector", Fields::Unknown::kIgnore, read).ok())
    return std::nullopt;
  return budget;
}

NamespaceObject TrimNamespace(const Json& object) { return {.labels = LabelsOf(object)}; }

ChildObject TrimChild(const Json& object) {
  const std::string group = LabelOf(object, kGroupLabel);
  const std::string service = LabelOf(object, kServiceLabel);
  Json spec = At(object, "/spec");
  if (!group.empty() && spec.is_object()) spec.erase("replicas");  // The pool controller owns the count.
  return {.ns = TextAt(object, "/metadata/namespace"),
          .name = TextAt(object, "/metadata/name"),
          .service = service,
          .uid = TextAt(object, "/metadata/uid"),
          .owner = service.starts_with(kSharedLabelPrefix) ? service : TextAt(ControllerOf(object), "/uid"),
          .fingerprint = Fingerprint(
              {spec, At(object, "/subjects"), At(object, "/metadata/labels"), At(object, "/metadata/uid")}),
          .group = group,
          .pool = LabelOf(object, kPoolLabel),
          .requests = OrNone(PodRequests(At(object, "/spec/template/spec"))),
          .replicas = static_cast<int>(NumberAt(object, "/spec/replicas")),
          .created = CreationOf(object),
          .pod_version = AnnotationOf(object, kPodVersionAnnotation),
          .refusal = RefusalOf(object)};
}

}  // namespace spillway
