#include "controllers/pool/pool_controller.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "lib/api/fields.h"
#include "lib/api/names.h"
#include "lib/kube/clock.h"

namespace spillway {
namespace {

// How often a pool is reconciled unprompted. Scale targets are not watched, so they must be polled.
constexpr Seconds kIdleInterval = 10s;
constexpr Seconds kBusyInterval = 1s;
// The scheduler may bind one more pod to a node before it sees the cordon.
constexpr Seconds kSchedulerLag = 2s;
// After a pass, a pool rests for this many times as long as the pass took. A pass reads every pod, and a
// large pool would otherwise be reconciled without a break.
constexpr double kRestAfterWork = 20;
constexpr Seconds kLongestRest = 3s;
// How long a deleted pool waits for other pods to leave its nodes. They may be stopping already, such as the
// gateways of a service that was deleted together with the pool.
constexpr Seconds kWaitForStrangers = 90s;
constexpr int kForbidden = 403;

Json Annotate(const char* name, const Json& value) {
  return {{"metadata", {{"annotations", {{name, value}}}}}};
}

Result<> Publish(const PoolObject& object, const PoolSurvey& survey, const PoolStep& step,
                 std::optional<Seconds> linger, const StatusWriter::Finding& finding, StatusWriter& status,
                 TimePoint now) {
  const NodePool& pool = object.spec->nodes.value();
  Json fields = {{"nodes", survey.nodes()},
                 {"readyNodes", survey.ready_nodes},
                 {"desiredNodes", step.needed},
                 {"costPerHour", std::round(1e4 * survey.nodes() * pool.price_per_hour) / 1e4}};
  // While the pool has no nodes, keep the allocatable resources last seen, unless the spec has changed.
  const bool edited =
      NumberAt(status.written(), "/observedGeneration") != static_cast<double>(object.generation);
  if (!survey.allocatable.empty() || edited)
    fields["allocatable"] = ToJson(survey.allocatable.empty() ? pool.allocatable : survey.allocatable);
  if (edited) fields["linger"] = nullptr;
  if (linger) fields["linger"] = FormatDuration(std::chrono::round<std::chrono::seconds>(*linger));
  return status.Write(object, std::move(fields), {finding}, now);
}

}  // namespace

Result<kube::Requeue> PoolController::Reconcile(const std::string& name, TimePoint now) {
  const auto object = cluster_.pools.Find(name);
  std::erase_if(memories_, [&](const auto& entry) {
    return entry.first == name && (!object || entry.second.uid != object->subject.uid);
  });
  if (!object) return kube::Requeue::Never();
  Memory& memory =
      memories_
          .try_emplace(name, object->subject.uid,
                       StatusWriter(client_, events_, kube::kCapacityPools, *object, object->status))
          .first->second;
  if (object->spec.ok() && object->spec->nodes) return ReconcileNodes(*object, memory, now);

  if (object->deleting) {
    const Result<> released = SetFinalizer(client_, *object, false);
    return released.ok() ? Result(kube::Requeue::Never()) : released.error();
  }
  const auto finding = object->spec.ok() ? Holds("Ready", "Valid")
                                         : Fails("Ready", "InvalidSpec", object->spec.error().message);
  const Result<> written = memory.status.Write(*object, Json::object(), {finding}, now);
  return written.ok() ? Result(kube::Requeue::Never()) : written.error();
}

Result<kube::Requeue> PoolController::ReconcileNodes(const PoolObject& object, Memory& memory,
                                                     TimePoint now) {
  NodePool pool = object.Real().nodes.value();
  std::optional<ScaleTarget> target;
  StatusWriter::Finding finding = Holds("Ready", "Valid");
  bool target_away = false;  // The scale target is unreadable, but may come back with nodes to release.
  if (pool.scaling == Scaling::kScaleTarget) {
    Result<ScaleTarget> read = ScaleTarget::Read(client_, pool.scale_target);
    finding = memory.Judge(pool.scale_target, read, now);
    if (read.ok()) {
      target = *std::move(read);
    } else {
      pool.scaling = Scaling::kFixed;  // Replicas can still use the nodes that there are.
      target_away = read.error().code != kube::kNotFound && read.error().code != kForbidden;
    }
  }
  const ScaleTarget* const scaled = target ? &*target : nullptr;
  const std::string& drifted = memory.drift.NodeToEmpty(client_, cluster_, object.subject.name, pool, now);
  const TimePoint began = kube::SteadyNow();
  const PoolSurvey survey = Survey(cluster_, object, scaled, drifted, now);
  const PoolStep step = NextStep(pool, survey.state);
  const Seconds rest = std::min(kLongestRest, kRestAfterWork * (kube::SteadyNow() - began));

  const bool holds = Retains(object, HoldingsOf(survey, step, scaled), memory, now);
  Result<> outcome = holds || !target_away ? SetFinalizer(client_, object, holds) : Result<>();
  if (object.deleting && !holds && !target_away && outcome.ok()) return kube::Requeue::Never();
  if (object.deleting && !target_away) finding = DeletionProgress(survey);
  if (outcome.ok()) outcome = MovePods(object.subject.name, survey, step);
  if (outcome.ok() && target) outcome = Resize(object, survey, step, *target, memory, now);

  const Result<> written = Publish(object, survey, step, memory.linger.Watch(pool, survey.state, now),
                                   finding, memory.status, now);
  if (!outcome.ok()) return outcome.error();
  if (!written.ok()) return written.error();
  const int nodes = survey.nodes();
  const bool settled =
      step.replicas.empty() && !object.deleting &&
      (!target || (step.needed >= nodes && survey.ready_nodes == nodes) || !target->has_machines());
  return kube::Requeue{.delay = settled ? kIdleInterval : kBusyInterval, .rest = rest};
}

// Whether the pool must keep its finalizer.
bool PoolController::Retains(const PoolObject& object, Holdings holdings, Memory& memory, TimePoint now) {
  if (!object.deleting || holdings != Holdings::kBusyNodes) {
    memory.busy_since.reset();
    return holdings != Holdings::kNone;
  }
  memory.busy_since = memory.busy_since.value_or(now);
  if (now - *memory.busy_since < kWaitForStrangers) return true;
  events_.Record(object.subject,
                 {.warning = true,
                  .reason = "NodesLeft",
                  .note = "The pool is deleted, but nodes that have other pods on them are left running."},
                 now);
  return false;
}

StatusWriter::Finding PoolController::Memory::Judge(const ScaleTargetRef& ref,
                                                    const Result<ScaleTarget>& read, TimePoint now) {
  if (!read.ok()) {
    return Fails(
        "Ready", "ScaleTargetUnreadable",
        std::format(
            "{} {} cannot be read: {}. Check spec.nodes.scaleTargetRef, and the chart's scaleTargets.",
            ref.kind, ref.name, read.error().message));
  }
  if (std::exchange(count, read->count()).value_or(read->count()) != read->count())
    overruled = {overruled[1], now};
  if (now - overruled[0] >= 10min) return Holds("Ready", "Valid");
  return Fails("Ready", "CountContested",
               std::format("Something else keeps changing the replicas of {} {}. Stop it, or set "
                           "spec.nodes.scaling to Autoscaler.",
                           ref.kind, ref.name));
}

Result<> PoolController::MovePods(const std::string& name, const PoolSurvey& survey, const PoolStep& step) {
  std::vector<std::pair<std::string, Json>> patches;
  const auto cordon = [&](const std::string& node, bool closed) {
    Json patch = Annotate(kDrainingAnnotation, closed ? Json(name) : Json());
    patch["spec"]["unschedulable"] = closed;
    patches.emplace_back(kube::kNodes.Path("", node), std::move(patch));
  };
  for (const std::string& node : step.uncordon) cordon(node, false);
  for (const std::string& node : step.cordon) cordon(node, true);
  for (const auto& [pod, cost] : step.deletion_costs) {
    const size_t slash = pod.find('/');
    patches.emplace_back(kube::kPods.Path(pod.substr(0, slash), pod.substr(slash + 1)),
                         Annotate(kDeletionCostAnnotation, std::to_string(cost)));
  }
  // Other controllers must see the cordons and deletion costs before a replica count changes. So the counts
  // are set only in a pass with no such patch; each patch triggers another pass.
  const bool prepared = patches.empty();
  for (const auto& [group, replicas] : step.replicas) {
    if (prepared)
      patches.emplace_back(survey.deployments.at(group), Json{{"spec", {{"replicas", replicas}}}});
  }
  for (const auto& [path, patch] : patches) {
    if (Result<> patched = kube::UnlessGone(client_.MergePatch(path, patch)); !patched.ok()) return patched;
  }
  return {};
}

Result<> PoolController::Resize(const PoolObject& object, const PoolSurvey& survey, const PoolStep& step,
                                ScaleTarget& target, Memory& memory, TimePoint now) {
  std::erase_if(memory.empty_since,
                [&](const auto& entry) { return std::ranges::count(step.condemn, entry.first) == 0; });
  int count = step.count;
  for (const std::string& node : step.condemn) {
    const bool waited = now - memory.empty_since.try_emplace(node, now).first->second >= kSchedulerLag;
    const Result<bool> empty = waited ? IsEmpty(survey, node) : Result(false);
    if (!empty.ok()) return empty.error();
    if (!*empty) {
      ++count;
    } else if (Result<> marked = target.Mark(survey.machines.at(node)); !marked.ok()) {
      return marked;
    }
  }
  if (count == target.count()) return {};
  if (Result<> resized = target.Resize(count); !resized.ok()) return resized;
  memory.count = count;
  const std::string note = std::format("From {} to {} nodes.", target.count(), count);
  spdlog::info("pool {}: {}", object.subject.name, note);
  events_.Record(object.subject, {.reason = count > target.count() ? "ScaledUp" : "ScaledDown", .note = note},
                 now);
  return {};
}

// Asks the API server and not the cache, because a stale answer could get a busy node removed.
Result<bool> PoolController::IsEmpty(const PoolSurvey& survey, const std::string& node) {
  if (!cluster_.nodes.Find(node)) return true;  // A machine that is still starting.
  const Result<Json> pods =
      client_.List(kube::WithQuery(kube::kPods.Collection(), "fieldSelector", "spec.nodeName=" + node));
  if (!pods.ok()) return pods.error();
  return std::ranges::all_of(*pods, [&](const Json& object) {
    const std::optional<PodObject> pod = TrimPod(object);
    return !pod || pod->goes_with_node || !survey.Counts(*pod);
  });
}

}  // namespace spillway
