#include "planner/rollout/next_step.h"

#include <algorithm>

#include "lib/api/names.h"
#include "planner/market/claims.h"
#include "planner/rollout/canary_fleet.h"
#include "planner/rollout/transition.h"

namespace spillway {
namespace {

// The user's pods get so many slots that gateways queue nothing, and pass requests on as a Service would.
constexpr int kUserPodConcurrency = 1000;

UserDeployment ToPlanned(const InferenceService& service, const ObservedDeployment& observed) {
  const Variant& variant = service.variants.front();
  Group pods{{.name = UserGroupName(variant.name),
              .variant = variant.name,
              .model_name = variant.model_name,
              .accuracy = variant.accuracy,
              .concurrency = kUserPodConcurrency}};
  pods.port = variant.port;
  pods.grpc_port = variant.grpc_port;
  // At least one, so that the replicas being replaced wait for a Ready pod.
  pods.replicas = std::max(1, observed.replicas);
  pods.share = 1;
  // The user's selector may also match Spillway's replicas, if their template was copied from it.
  return {.name = observed.name,
          .selector = std::format("{},!{}", observed.selector, kServiceLabel),
          .pods = pods};
}

// A replica that does not serve is no capacity, so another is planned beside it, as far as the limits allow.
Fleet WithStandIns(const NextStep& step, Fleet fleet) {
  const auto violation = [&] {
    return step.input.model.Evaluate(fleet, fleet, RateHistogram(), 1s).violation;
  };
  for (auto& [candidate, replicas] : fleet.parts) {
    if (replicas == 0) continue;
    const std::string& group = step.input.config.catalog.options[candidate].group.name;
    const int most = replicas + std::min(replicas, step.evidence.AilingIn(group, step.observation));
    while (replicas < most) {
      const double before = violation();
      ++replicas;
      if (violation() <= before) continue;
      --replicas;
      break;
    }
  }
  return fleet;
}

// The endpoints, with as many warm instances as the `serving` replicas need beside them.
std::vector<PlannedEndpoint> EndpointsBeside(const NextStep& step, const std::vector<Group>& serving) {
  const ServiceConfig& config = step.input.config;
  double capacity = 0;
  double lasting = 0;
  for (const Group& group : serving) {
    const auto pool = config.pools.find(group.pool);
    const bool spot = pool != config.pools.end() && pool->second.nodes && pool->second.nodes->spot;
    const double rows = group.replicas * step.evidence.CapacityOf(group, config.service.slo);
    capacity += rows;
    lasting += spot ? 0 : rows;
  }
  const Forecast& forecast = step.input.forecast;
  const bool is_foreseen = forecast.is_announced || forecast.surge_period > 0s;
  return step.warm_pool.Plan(config.service, step.input.ratings,
                             {.capacity = capacity,
                              .lasting = lasting,
                              .foreseen = is_foreseen ? forecast.meanwhile.PassedFor(Band::kOutside) : 0,
                              .pressure = step.evidence.outlook.allowance().Pressure(0)});
}

// The running endpoints that the spec still lists, and whose pool is misspelt or deleted.
std::vector<PlannedEndpoint> EndpointsWithoutPool(const ServiceConfig& config, const Plan& running) {
  std::vector<PlannedEndpoint> endpoints;
  for (const PlannedEndpoint& endpoint : running.endpoints) {
    const Variant* variant = config.service.FindVariant(endpoint.variant);
    const auto has_lost_its_pool = [&](const Endpoint& listed) {
      return listed.url == endpoint.url && listed.revision == variant->revision &&
             !config.pools.contains(listed.pool);
    };
    if (variant != nullptr && std::ranges::any_of(variant->endpoints, has_lost_its_pool))
      endpoints.emplace_back(endpoint).warm = 0;
  }
  return endpoints;
}

// Adds to `next` the running replicas, or the user's pods, that must serve until its own are Ready.
void KeepUntilReplaced(const NextStep& step, Plan& next) {
  const InferenceService& service = step.input.config.service;
  std::optional<UserDeployment> theirs =
      next.user_deployment ? next.user_deployment : step.running.user_deployment;
  const auto is_theirs = [](const Group& group) { return group.pool.empty(); };
  const auto capacity = [&](const Group& group) {
    return is_theirs(group) ? 0 : step.evidence.CapacityOf(group, service.slo);
  };
  // Giving up the user's pods early would make no room.
  next.groups = RollToward(next.ServingGroups(), step.running.ServingGroups(), step.observation.ready,
                           capacity, theirs ? 0 : service.max_unavailable);

  next.user_deployment.reset();
  if (const auto pods = std::ranges::find_if(next.groups, is_theirs); pods != next.groups.end())
    next.user_deployment.emplace(theirs.value()).pods = *pods;
  std::erase_if(next.groups, is_theirs);
}

// Fills `next` with the groups `wanted`, and with what runs now for as long as it is needed.
void Replace(const NextStep& step, const std::vector<Group>& wanted, bool is_informed, Plan& next) {
  const Plan& running = step.running;
  next.groups = wanted;
  KeepUntilReplaced(step, next);
  // Without statistics, the fleet may be only what a stall or a lack of money had cut it to, so the retiring
  // groups are kept as they are.
  for (const Group& old : running.groups) {
    if (!is_informed && old.retiring && std::ranges::count(wanted, old.name, &Group::name) == 0)
      KeepRetiring(next.groups, old, old.replicas);
  }
  if (const auto& theirs = running.user_deployment) {
    const auto is_running = [&](const PlannedEndpoint& endpoint) {
      return std::ranges::count(running.endpoints, endpoint.name, &PlannedEndpoint::name) > 0;
    };
    const bool has_successor = !wanted.empty() || std::ranges::any_of(next.endpoints, is_running);
    if (!has_successor || (!is_informed && theirs->pods.retiring))
      Retire(next.user_deployment.emplace(*theirs).pods, theirs->pods.replicas);
  }
}

// A lost group would serve nothing until the hold ends, so the same shape takes its place with the new
// template.
void ReplaceLost(const NextStep& step, std::vector<Group>& groups) {
  const ServiceConfig& config = step.input.config;
  for (Group& group : groups) {
    if (!step.observation.lost.contains(group.name)) continue;
    for (const Group& successor : config.GroupsOf(config.FleetOf({group}), step.input.ratings)) {
      if (std::ranges::count(groups, successor.name, &Group::name) == 0) group = successor;
    }
  }
}

}  // namespace

Step NextStep::Manage(const Fleet& fleet, bool is_informed) const {
  const ServiceConfig& config = input.config;
  const ReadyReplicas& ready = observation.ready;
  Step step{.plan = {.endpoints = EndpointsBeside(*this, ReadyPart(running.groups, ready))}};
  Plan& next = step.plan;

  // A pool deleted by mistake, or an edit that leaves nothing to run, must not end a service.
  const auto serves = [&](const Group& group) { return ReadyIn(ready, group) > 0; };
  if (next.endpoints.empty() && std::ranges::none_of(running.ServingGroups(), serves))
    next.endpoints = EndpointsWithoutPool(config, running);
  const Catalog& catalog = config.catalog;
  if (catalog.options.empty() &&
      (catalog.endpoints.empty() || !catalog.Explain(Rejection::Cause::kPoolMissing).empty())) {
    next.groups = running.groups;
    next.user_deployment = running.user_deployment;
    next.canary = running.canary;
    return step;
  }

  std::vector<Group> wanted = config.GroupsOf(WithStandIns(*this, fleet), input.ratings);
  const bool is_trying = running.canary && !running.canary->is_rolled_back();
  if (std::optional<std::vector<Group>> present =
          is_trying ? PlanCanary(*this, wanted, next) : std::nullopt) {
    wanted = *std::move(present);
    next.canary = running.canary;
  } else {
    Replace(*this, wanted, is_informed, next);
    if (!is_trying) next.canary = running.canary;
  }

  const Transition transition(input, running.groups, wanted, observation, market);
  step.needs_room = !transition.MakeRoom(next.groups);
  transition.Ration(next.groups, node_bill, now);
  CutRefused(next.groups, observation);
  for (Group& group : next.groups) {
    if (!next.canary) group.side = Side::kBoth;
    if (group.retiring || !evidence.stalls.IsStalled(group, ready)) continue;
    group.replicas = 1;
    step.stalled = true;
  }
  if (next.canary) KeepOldGroups(running, next);
  return step;
}

Step NextStep::Hold() const {
  Step step{.plan = running};
  ReplaceLost(*this, step.plan.groups);
  Transition(input, running.groups, running.groups, observation, market).CutToLimit(step.plan.groups);
  KeepOldGroups(running, step.plan);
  const std::vector<Ratings::Endpoint>& rated = input.ratings.endpoints;
  for (PlannedEndpoint& endpoint : step.plan.endpoints) {
    const auto granted =
        std::ranges::find_if(rated, [&](const auto& each) { return each.planned.name == endpoint.name; });
    const int most = granted == rated.end() ? 0 : granted->planned.max_instances;
    if (most > 0) endpoint.max_instances = std::min(endpoint.max_instances, most);
    endpoint.warm = std::min(endpoint.warm, most);
  }
  return step;
}

Step NextStep::Recommend() const {
  if (!observation.user_deployment) return {.plan = running};
  Plan next{.user_deployment = ToPlanned(input.config.service, *observation.user_deployment)};
  KeepUntilReplaced(*this, next);
  // Coming from Manage, the endpoints stay until the user's pods can take over.
  if (ReadyIn(observation.ready, next.user_deployment.value().pods) == 0) next.endpoints = running.endpoints;
  return {.plan = std::move(next)};
}

Plan NextStep::OnPaper(const Fleet& fleet) const {
  Plan paper{.groups = input.config.GroupsOf(fleet, input.ratings)};
  paper.endpoints = EndpointsBeside(*this, paper.groups);
  return paper;
}

void CutRefused(std::vector<Group>& groups, const Observation& observation) {
  for (Group& group : groups) {
    if (const auto has = observation.refused.find(group.name); has != observation.refused.end())
      group.replicas = std::min(group.replicas, has->second + 1);
  }
}

}  // namespace spillway
