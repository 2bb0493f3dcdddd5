#include "planner/rollout/canary_review.h"

#include <algorithm>
#include <ranges>

#include "planner/tuning.h"

namespace spillway {
namespace {

bool HasAny(const Plan& plan, bool (*holds)(const Backend&)) {
  return std::ranges::any_of(plan.groups, holds) || std::ranges::any_of(plan.endpoints, holds);
}

std::string EditOf(const CanaryReview& review) {
  const CanarySettings& settings = review.service.canary;
  Json edit = {review.declared.revision, settings.max_slowdown};
  for (const auto& [weight, pause] : settings.steps)
    edit.push_back(std::format("{} {}", weight, pause.count()));
  return Fingerprint(edit);
}

// Puts on the old side what the spec has replaced. Drops what an earlier canary ran and the spec no longer
// has, and the endpoints that it no longer lists at the revision that they had.
void TakeSides(const InferenceService& service, Plan& plan) {
  std::map<std::string, bool> is_current;  // By build, for all that the spec has.
  for (const Variant& variant : service.variants) {
    is_current[variant.Build()] = true;
    for (const Endpoint& endpoint : variant.endpoints)
      is_current[variant.BuildOf(endpoint)] = endpoint.revision == variant.revision;
  }
  const auto is_listed = [&](const Backend& backend) {
    return backend.build.empty() || is_current.contains(backend.build);
  };
  std::erase_if(plan.groups, [&](const Group& group) { return IsNew(group) && !is_listed(group); });
  std::erase_if(plan.endpoints, std::not_fn(is_listed));
  for (Group& group : plan.groups) {
    if (!IsNew(group)) group.side = is_listed(group) ? Side::kBoth : Side::kOld;
  }
  for (PlannedEndpoint& endpoint : plan.endpoints) {
    if (!IsNew(endpoint) && !endpoint.build.empty())
      endpoint.side = is_current.at(endpoint.build) ? Side::kBoth : Side::kOld;
  }
}

// Lets the spec's revision roll out like any other change of fleet.
void End(const CanaryReview& review, Plan& plan) {
  plan.canary.reset();
  plan.revision = review.declared.revision;
  std::erase_if(plan.groups, [](const Group& group) { return group.replicas == 0; });
  for (Group& group : plan.groups) group.side = Side::kBoth;
  for (PlannedEndpoint& endpoint : plan.endpoints) endpoint.side = Side::kBoth;
}

void Enter(const CanarySettings& settings, int step, Canary& canary) {
  canary.step = step;
  canary.weight = settings.steps[step].weight;
  canary.state = Canary::State::kTesting;
  canary.since = kNever;
}

Canary Begin(const CanaryReview& review) {
  const std::string edit = EditOf(review);
  Canary canary{.id = Fingerprint({edit, SecondOf(review.now)}),
                .edit = edit,
                .max_slowdown = review.service.canary.max_slowdown};
  Enter(review.service.canary, 0, canary);
  return canary;
}

void RollBack(const CanaryReview& review, const Comparison& comparison, Plan& plan) {
  Canary& canary = plan.canary.value();
  const auto group = std::ranges::find_if(plan.groups, IsNew);
  const auto endpoint = std::ranges::find_if(plan.endpoints, IsNew);
  const Backend& tried = group != plan.groups.end() ? static_cast<const Backend&>(*group) : *endpoint;
  canary.verdict = std::format("Revision {} of {} was rolled back: {}.", tried.revision, tried.variant,
                               comparison.Describe(review.service.slo, canary.max_slowdown));
  canary.state = Canary::State::kRolledBack;
  canary.weight = 0;
  canary.since = kNever;
  std::erase_if(plan.groups, IsNew);
  std::erase_if(plan.endpoints, IsNew);
}

// Whether a timed step may end. The last also waits for enough requests to judge by, but not for ever.
bool IsOver(const CanaryReview& review, const Canary& canary, const Comparison& comparison) {
  const CanarySettings& settings = review.service.canary;
  if (review.is_quiet && !settings.has_own_steps) return true;
  const Seconds overtime = review.now - canary.since - settings.steps[canary.step].pause;
  if (overtime < 0s) return false;
  const bool needs_requests = canary.step + 1 == std::ssize(settings.steps) && canary.weight > 0 &&
                              comparison.new_side.requests < tuning::kRequestsToJudge;
  const bool is_in_doubt =
      comparison.Judge(review.service.slo, canary.max_slowdown) == Comparison::Verdict::kInDoubt;
  return (!needs_requests && !is_in_doubt) || review.is_quiet || overtime >= tuning::kLongestOvertime;
}

void Advance(const CanaryReview& review, Plan& plan) {
  const std::optional<Statistics>& statistics = review.observation.statistics;
  if (!statistics || !HasAny(plan, IsNew)) return;
  const CanarySettings& settings = review.service.canary;
  Canary& canary = plan.canary.value();
  const Comparison comparison =
      statistics->comparison.canary == canary.id ? statistics->comparison : Comparison();
  if (comparison.Judge(review.service.slo, canary.max_slowdown) == Comparison::Verdict::kWorse)
    return RollBack(review, comparison, plan);

  const auto is_starting = [&](const Group& group) {
    return IsNew(group) && ReadyIn(review.observation.ready, group) == 0;
  };
  if (std::ranges::any_of(plan.groups, is_starting)) return Enter(settings, canary.step, canary);
  const TimePoint this_second = std::chrono::floor<std::chrono::seconds>(review.now);
  while (true) {
    canary.since = std::min(canary.since, this_second);
    const bool is_manual = settings.steps[canary.step].pause == Seconds(kUnlimited);
    if (is_manual) canary.state = Canary::State::kPaused;
    if (is_manual ? review.observation.approved != canary.Approval() : !IsOver(review, canary, comparison))
      return;
    if (canary.step + 1 == std::ssize(settings.steps)) return End(review, plan);
    Enter(settings, canary.step + 1, canary);
  }
}

}  // namespace

void CanaryReview::Apply(Plan& running) const {
  std::optional<Canary>& canary = running.canary;
  if (!canary && running.revision == declared.revision) return;
  TakeSides(service, running);
  std::erase_if(running.groups, [&](const Group& group) { return observation.lost.contains(group.name); });
  const auto serves = [&](const Group& group) {
    return IsOld(group) && ReadyIn(observation.ready, group) > 0;
  };
  // An old revision that has stopped answering is no reason to hold a new one up. Nor does it let a failed
  // one in.
  const bool has_old = std::ranges::any_of(running.endpoints, IsOld) ||
                       (canary ? HasAny(running, IsOld) : std::ranges::any_of(running.groups, serves));
  if (!has_old || service.canary.steps.empty() || service.mode != Mode::kManage || running.user_deployment)
    return End(*this, running);

  if (!canary || canary->edit != EditOf(*this) ||
      (canary->is_rolled_back() && observation.approved == canary->Approval()))
    canary = Begin(*this);
  if (!canary->is_rolled_back()) Advance(*this, running);
}

int WeightAhead(const Canary& canary, const CanarySettings& settings, Seconds lead, TimePoint now) {
  Seconds left = lead + (canary.since == kNever ? 0s : now - canary.since);
  int weight = 0;
  for (const RolloutStep& step : settings.steps | std::views::drop(canary.step)) {
    weight = std::max(weight, step.weight);
    left -= step.pause;
    if (left < 0s) return weight;
  }
  return 100;
}

bool ServesBoth(const Plan& plan, const Backend& backend) {
  const auto is_like = [&](const Backend& other) {
    return other.side == Side::kBoth && other.build == backend.build;
  };
  return std::ranges::any_of(plan.groups, is_like) || std::ranges::any_of(plan.endpoints, is_like);
}

Catalog OldCatalog(const InferenceService& service, const CapacityPools& pools, const Catalog& declared,
                   const Plan& running) {
  Catalog catalog = declared;
  std::erase_if(catalog.options, [&](const Option& option) { return !ServesBoth(running, option.group); });
  std::erase_if(catalog.endpoints, [&](const PlannedEndpoint& each) { return !ServesBoth(running, each); });
  const auto is_open = [&](const Backend& backend) {
    return IsOld(backend) && pools.contains(backend.pool) && pools.at(backend.pool).closed.empty();
  };
  for (Group group : running.groups) {
    if (!is_open(group) || !pools.at(group.pool).nodes) continue;
    group.retiring = false;
    catalog.Add(service, group, pools.at(group.pool).nodes.value());
  }
  for (const PlannedEndpoint& endpoint : running.endpoints) {
    if (is_open(endpoint) && pools.at(endpoint.pool).serverless) catalog.endpoints.push_back(endpoint);
  }
  return catalog;
}

}  // namespace spillway
