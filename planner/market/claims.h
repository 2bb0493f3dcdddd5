#pragma once

#include "lib/api/inference_service.h"
#include "lib/api/plan.h"
#include "planner/market/market.h"
#include "planner/rollout/rollout.h"

namespace spillway {

// Returns what `plan` takes of each pool. A new operator records these claims before any service plans.
Claims ClaimsOf(const InferenceService& service, const Plan& plan, const CapacityPools& pools);

// An endpoint's weight when a pool's concurrency is shared out.
int NeedOf(const PlannedEndpoint& endpoint);

// `groups`, each with only its Ready replicas.
std::vector<Group> ReadyPart(std::vector<Group> groups, const ReadyReplicas& ready);
// The replicas of the groups that are not retiring.
int LastingReplicas(const std::vector<Group>& groups);

// What the service's gateways would cost on the cheapest cores of `pools`.
double GatewayCostPerHour(const InferenceService& service, const CapacityPools& pools);

// The lowest hourly price of a core in any node pool, which stands for that of a node outside the pools.
double CheapestCore(const CapacityPools& pools);

}  // namespace spillway
