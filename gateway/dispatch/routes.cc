#include "gateway/dispatch/routes.h"

#include <algorithm>

#include "gateway/dispatch/tuning.h"

namespace spillway {

bool Routes::Serves(const Group& group) const {
  const auto ready = replicas.find(group.name);
  return ready != replicas.end() && !ready->second.empty();
}

Seconds Routes::Timeout(Seconds cold_start) const {
  return std::max(tuning::kLeastTimeout, tuning::kObjectivesInTimeout * slo.latency) + (2 * cold_start);
}

Routes RoutesOf(const InferenceService& service, Plan plan) {
  // The plan follows an edit only once the operator has seen it, and not at all while it is held.
  std::erase_if(plan.endpoints, [&](const PlannedEndpoint& endpoint) {
    if (endpoint.api.has_value() != service.slo.CountsTokens()) return true;
    return std::ranges::none_of(service.variants, [&](const Variant& variant) {
      return std::ranges::count(variant.endpoints, endpoint.url, &Endpoint::url) > 0;
    });
  });
  plan.groups = plan.ServingGroups();
  plan.user_deployment.reset();
  const bool has_nodes =
      !plan.groups.empty() ||
      std::ranges::any_of(service.variants, [](const Variant& variant) { return !variant.pools.empty(); });
  const bool asks_replicas =
      has_nodes && !plan.endpoints.empty() && !service.gateway.is_public && service.gateway.api_keys.empty();
  return {.slo = service.slo,
          .accuracy = service.accuracy,
          .max_cost_per_hour = service.limits.max_cost_per_hour,
          .plan = std::move(plan),
          .has_nodes = has_nodes,
          .asks_replicas = asks_replicas,
          .holds_requests = service.mode != Mode::kRecommend};
}

}  // namespace spillway
