#include "controllers/service/service_conditions.h"

namespace spillway {
namespace {

using Cause = Rejection::Cause;
using Finding = StatusWriter::Finding;

Finding Readiness(const ServiceConfig& config, const Decision& decision, const Observation& observation,
                  bool has_gateway, const Result<>& applied) {
  const Catalog& catalog = config.catalog;
  const Plan& plan = decision.plan;
  if (config.service.mode == Mode::kRecommend && !observation.user_deployment) {
    return Fails(
        "Ready", "TargetMissing",
        std::format("Deployment {} does not exist; check spec.recommend.targetRef.", config.service.target));
  }
  for (const auto& [cause, reason] : {std::pair{Cause::kPoolMissing, "PoolMissing"},
                                      {Cause::kWrongPool, "WrongPool"},
                                      {Cause::kPoolClosed, "PoolClosed"}}) {
    if (std::string why = catalog.Explain(cause); !why.empty()) return Fails("Ready", reason, std::move(why));
  }
  if (!applied.ok()) {
    return Fails("Ready", applied.error().code == kube::kConflict ? "NameTaken" : "ApplyFailed",
                 applied.error().message);
  }
  if (catalog.options.empty() && catalog.endpoints.empty()) {
    return Fails("Ready", "NothingToRun", catalog.Explain());
  }
  if (!has_gateway) {
    return Awaits("Ready", "GatewayPending",
                  "No gateway is Ready yet. If this lasts, look at the gateways' pods.");
  }
  if (!decision.unreadable_secret.empty())
    return Fails("Ready", "SecretUnreadable", decision.unreadable_secret);
  const std::vector<Group> groups = plan.ServingGroups();
  const bool runs_none = std::ranges::count(groups, 0, &Group::replicas) == std::ssize(groups);
  if (plan.endpoints.empty() && runs_none) {
    const SloFinding& slo_finding = decision.slo_finding;
    // The requests that woke it were late, but that is no reason to think that it could not be woken again.
    if (slo_finding.meeting == false && !decision.is_asleep)
      return Fails("Ready", slo_finding.reason, slo_finding.message);
    if (config.service.limits.min_replicas == 0) return Holds("Ready", "Idle");
  }
  if (plan.endpoints.empty() && std::ranges::none_of(groups, [&](const Group& group) {
        return ReadyIn(observation.ready, group) > 0;
      })) {
    return Awaits("Ready", "ReplicasPending",
                  "No replica is Ready yet. If this lasts, look at their pods and at the pool.");
  }
  return Holds("Ready", "Serving");
}

std::string HowToApprove(const InferenceService& service, const Canary& canary) {
  return std::format("kubectl annotate --overwrite -n {} inferenceservice {} {}={}", service.ns, service.name,
                     kApproveAnnotation, canary.Approval());
}

Finding CanaryProgress(const InferenceService& service, const Plan& plan, const Canary& canary) {
  const std::string rollout = DescribeRollout(plan, plan);
  const std::string step = std::format("Rolling out {}: step {} of {} offers it {}% of requests",
                                       rollout.empty() ? "a new revision" : rollout, canary.step + 1,
                                       service.canary.steps.size(), canary.weight);
  if (canary.state == Canary::State::kPaused) {
    return Awaits("RolledOut", "Paused",
                  std::format("{}. To go on: {}", step, HowToApprove(service, canary)));
  }
  return Awaits("RolledOut", "Progressing", step + (canary.since == kNever ? ", once it is Ready." : "."));
}

Finding Progress(const InferenceService& service, const Decision& decision, const Observation& observation,
                 const Children& deployments) {
  const Mode mode = service.mode;
  const Plan& plan = decision.plan;
  if (plan.canary && plan.canary->is_rolled_back()) {
    return Fails("RolledOut", "RolledBack",
                 std::format("{} Revert or mend the spec. To try it again as it is: {}", plan.canary->verdict,
                             HowToApprove(service, *plan.canary)));
  }
  if (mode == Mode::kHold) {
    return Awaits("RolledOut", "Held",
                  "The plan follows neither traffic nor edits until spec.mode is Manage. Only the cost limit "
                  "can cut it.");
  }
  for (const auto& deployment : deployments) {
    if (!deployment->refusal.empty()) return Fails("RolledOut", "PodsRefused", deployment->refusal);
  }
  if (decision.needs_room) {
    return Fails(
        "RolledOut", "NoRoom",
        "The pool or the cost limit has no room for a new replica beside the old ones, which go on serving. "
        "Set spec.rollout.maxUnavailable to 1, grow the pool, or raise spec.limits.maxCostPerHour.");
  }
  if (decision.stalled) {
    const auto stalled = std::ranges::find_if(decision.plan.groups, [&](const Group& group) {
      return !group.retiring && group.replicas > 0 && ReadyIn(observation.ready, group) == 0;
    });
    return Fails("RolledOut", "NotStarting",
                 std::format("No replica of revision {} of {} has become Ready, so only one is kept to try. "
                             "Look at its pod and at the pool.",
                             stalled->revision, stalled->variant));
  }
  if (plan.canary) return CanaryProgress(service, plan, *plan.canary);
  if (mode == Mode::kManage && plan.user_deployment) {
    return Awaits("RolledOut", "Progressing",
                  "Your own Deployment still serves, until Spillway's can take over.");
  }
  const bool done = std::ranges::all_of(plan.ServingGroups(), [&](const Group& group) {
    return !group.retiring && ReadyIn(observation.ready, group) == group.replicas;
  });
  if (done) return Holds("RolledOut", "Complete");
  const std::string rollout = DescribeRollout(plan, plan);
  return Awaits("RolledOut", "Progressing",
                rollout.empty() ? "Some of the planned replicas are not Ready yet."
                                : std::format("Rolling out {}.", rollout));
}

Finding ProfileFinding(const Catalog& catalog) {
  std::string why = catalog.Explain(Cause::kUnprofiled);
  return why.empty() ? Holds("Profiled", "Measured") : Awaits("Profiled", "ProfileMissing", std::move(why));
}

}  // namespace

std::vector<Finding> Diagnose(const ServiceConfig& config, const Decision& decision,
                              const Observation& observation, bool has_gateway, const Children& deployments,
                              const Result<>& applied) {
  const SloFinding& slo_finding = decision.slo_finding;
  return {Readiness(config, decision, observation, has_gateway, applied),
          Progress(config.service, decision, observation, deployments),
          {.condition = {.type = "MeetingSLO",
                         .status = slo_finding.meeting,
                         .reason = slo_finding.reason,
                         .message = slo_finding.message},
           .warn = slo_finding.meeting == false},
          ProfileFinding(config.catalog)};
}

}  // namespace spillway
