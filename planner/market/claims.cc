#include "planner/market/claims.h"

#include <bit>
#include <cmath>

#include "lib/api/names.h"
#include "planner/catalog.h"

#include "planner/tuning.h"

namespace spillway {

Claims ClaimsOf(const InferenceService& service, const Plan& plan, const CapacityPools& pools) {
  Claims claims;
  for (const Group& group : plan.groups) {
    const auto pool = pools.find(group.pool);
    if (pool == pools.end() || !pool->second.nodes) continue;
    const int per_node = CountThatFit(PodRequests(service, group), pool->second.nodes->allocatable);
    const double nodes = static_cast<double>(group.replicas) / std::max(1, per_node);
    claims[group.pool].nodes += nodes;
    claims[group.pool].retiring += group.IsExtra() ? nodes : 0;
  }
  for (const PlannedEndpoint& endpoint : plan.endpoints) {
    claims[endpoint.pool].instances += endpoint.max_instances;
    claims[endpoint.pool].need += NeedOf(endpoint);
  }
  return claims;
}

// The need is rounded up to a power of two, so that it seldom changes.
int NeedOf(const PlannedEndpoint& endpoint) {
  return static_cast<int>(
      std::bit_ceil(static_cast<unsigned>(std::max(endpoint.warm, tuning::kLeastInstancesNeeded))));
}

std::vector<Group> ReadyPart(std::vector<Group> groups, const ReadyReplicas& ready) {
  for (Group& group : groups) group.replicas = ReadyIn(ready, group);
  return groups;
}

int LastingReplicas(const std::vector<Group>& groups) {
  int replicas = 0;
  for (const Group& group : groups) replicas += group.IsExtra() ? 0 : group.replicas;
  return replicas;
}

double CheapestCore(const CapacityPools& pools) {
  double per_core = kUnlimited;
  for (const auto& [name, pool] : pools) {
    if (pool.nodes)
      per_core = std::min(per_core, pool.nodes->price_per_hour / Amount(pool.nodes->allocatable, "cpu"));
  }
  return std::isfinite(per_core) ? per_core : 0;
}

double GatewayCostPerHour(const InferenceService& service, const CapacityPools& pools) {
  return service.gateway.replicas * kGatewayCores * CheapestCore(pools);
}

}  // namespace spillway
