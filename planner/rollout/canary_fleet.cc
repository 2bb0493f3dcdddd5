#include "planner/rollout/canary_fleet.h"

#include <algorithm>
#include <cmath>

#include "planner/market/claims.h"
#include "planner/rollout/canary_review.h"
#include "planner/tuning.h"

namespace spillway {
namespace {

// `groups`, with the new side cut to `weight` percent.
std::vector<Group> AtWeight(std::vector<Group> groups, int weight) {
  for (Group& group : groups) {
    if (group.side == Side::kNew) group.replicas = std::max(1, ((group.replicas * weight) + 99) / 100);
  }
  return groups;
}

struct Size {
  int replicas = 0;
  int ready = 0;
  double capacity = 0;
};

Size SizeOf(const NextStep& step, const std::vector<Group>& groups, Side side) {
  Size size;
  for (const Group& group : groups) {
    if (group.side != side) continue;
    size.replicas += group.replicas;
    size.ready += ReadyIn(step.observation.ready, group);
    size.capacity += group.replicas * step.evidence.CapacityOf(group, step.input.config.service.slo);
  }
  return size;
}

// How many more replicas of `group` the old side needs, to do what the whole of the new side would.
int OldShortfall(const NextStep& step, const Group& group, const Size& whole, const Plan& next) {
  const Size old = SizeOf(step, next.groups, Side::kOld);
  const double each = step.evidence.CapacityOf(group, step.input.config.service.slo);
  double needed = whole.capacity;
  // The new side's fleet counts on endpoints, which may all have moved to the new revision.
  if (!next.endpoints.empty() && std::ranges::all_of(next.endpoints, IsNew))
    needed = std::max(needed, tuning::kBoundHeadroom * step.input.forecast.ahead.PassedFor(Band::kOutside));
  const int more = each == 0 || whole.capacity == 0
                       ? whole.replicas - old.replicas
                       : static_cast<int>(std::lround((needed - old.capacity) / each));
  const Limits& limits = step.input.config.service.limits;
  return std::clamp(old.replicas + more, std::max(1, limits.min_replicas), limits.max_replicas) -
         old.replicas;
}

// How many more replicas of `group` its pool has room for beside `next`. Negative if that is too many
// already.
int RoomFor(const NextStep& step, const Group& group, const Plan& next) {
  const ServiceConfig& config = step.input.config;
  const auto pool = config.pools.find(group.pool);
  if (pool == config.pools.end() || !pool->second.nodes) return 0;
  const NodePool& nodes = *pool->second.nodes;
  const double left = step.market.OfferOf(group.pool, nodes, config.key(), step.observation.priority).room -
                      ClaimsOf(config.service, next, config.pools)[group.pool].nodes;
  const int per_node = CountThatFit(PodRequests(config.service, group), nodes.allocatable);
  return static_cast<int>(std::floor((left * per_node) + 1e-6));
}

// Has the largest old group follow the traffic. `whole` is the new side's full fleet, and `present` its part
// in this step.
void ResizeOld(const NextStep& step, const Size& whole, const Size& present, Plan& next) {
  const auto largest = std::ranges::max_element(next.groups, {}, [](const Group& group) {
    return std::pair(group.side == Side::kOld, group.replicas);
  });
  if (largest == next.groups.end() || largest->side != Side::kOld) return;
  const std::optional<Statistics>& statistics = step.observation.statistics;
  const int shortfall = OldShortfall(step, *largest, whole, next);
  // Until it has been judged, the new side's fleet may rest on a wrong idea of its speed.
  const bool is_judged = statistics && statistics->comparison.new_side.requests >= tuning::kRequestsToJudge;
  const int most = is_judged ? shortfall : std::max(shortfall, 0);
  // On a full pool, old replicas make way for the canary as far as `rollout.maxUnavailable` allows.
  const int unavailable = statistics ? step.input.config.service.max_unavailable : 0;
  const int least = unavailable > 0 ? shortfall - std::min(present.replicas, present.ready + unavailable) : 0;
  const int more = std::clamp(RoomFor(step, *largest, next), std::min({least, most, 0}), most);
  largest->replicas = std::max(0, largest->replicas + more);
}

// Keeps the replicas that are not of the old side until those of `next` are Ready, and all of them while
// there are no statistics.
void KeepOthers(const NextStep& step, Plan& next) {
  std::vector<Group> running = step.running.groups;
  std::erase_if(running, IsOld);
  const InferenceService& service = step.input.config.service;
  const auto capacity = [&](const Group& group) { return step.evidence.CapacityOf(group, service.slo); };
  next.groups = RollToward(next.groups, running, step.observation.ready, capacity, service.max_unavailable);
  if (step.observation.statistics) return;
  for (const Group& group : running) {
    const auto planned = std::ranges::find(next.groups, group.name, &Group::name);
    if (planned == next.groups.end()) {
      next.groups.push_back(group);
    } else {
      planned->replicas = std::max(planned->replicas, group.replicas);
    }
  }
}

// A service is granted its instances in a pool for the spec's revision. The old revision's endpoints there
// get half.
void ShareInstances(std::vector<PlannedEndpoint>& endpoints) {
  const auto cut = [](PlannedEndpoint& endpoint, int instances) {
    endpoint.max_instances = instances;
    endpoint.warm = std::min(endpoint.warm, instances);
  };
  std::map<std::string, int> old_endpoints;  // By pool.
  for (const PlannedEndpoint& each : endpoints) old_endpoints[each.pool] += each.side == Side::kOld ? 1 : 0;
  std::map<std::string, int> given;  // By pool.
  for (PlannedEndpoint& each : endpoints) {
    if (each.side == Side::kOld || old_endpoints[each.pool] == 0) continue;
    given[each.pool] += (each.max_instances + 1) / 2;
    cut(each, each.max_instances / 2);
  }
  for (PlannedEndpoint& each : endpoints) {
    if (each.side == Side::kOld && given.contains(each.pool))
      cut(each, given[each.pool] / old_endpoints[each.pool]);
  }
}

}  // namespace

std::optional<std::vector<Group>> PlanCanary(const NextStep& step, const std::vector<Group>& wanted,
                                             Plan& next) {
  const Plan& running = step.running;
  const Canary& canary = running.canary.value();
  const auto is_new = [&](const Backend& backend) { return !ServesBoth(running, backend); };
  if (std::ranges::none_of(wanted, is_new) && std::ranges::none_of(next.endpoints, is_new))
    return std::nullopt;
  std::vector<Group> whole = wanted;
  for (Group& group : whole) group.side = is_new(group) ? Side::kNew : Side::kBoth;
  for (PlannedEndpoint& endpoint : next.endpoints)
    endpoint.side = is_new(endpoint) ? Side::kNew : Side::kBoth;

  // Replicas are ordered a start-up before their step, so that the steps do not wait for them one after
  // another.
  const ServiceConfig& config = step.input.config;
  const Seconds lead = step.evidence.LeadOf(config.catalog, {.groups = whole});
  next.groups = AtWeight(whole, WeightAhead(canary, config.service.canary, lead, step.now));
  KeepOthers(step, next);
  std::ranges::copy_if(running.groups, std::back_inserter(next.groups), IsOld);
  std::ranges::copy_if(running.endpoints, std::back_inserter(next.endpoints), IsOld);
  ShareInstances(next.endpoints);

  std::vector<Group> present = AtWeight(whole, canary.weight);
  ResizeOld(step, SizeOf(step, whole, Side::kNew), SizeOf(step, present, Side::kNew), next);
  return present;
}

void KeepOldGroups(const Plan& running, Plan& next) {
  for (const Group& group : running.groups) {
    if (group.side == Side::kOld && next.FindGroup(group.name) == nullptr)
      next.groups.emplace_back(group).replicas = 0;
  }
}

}  // namespace spillway
