#include "gateway/dispatch/routes.h"

#include <algorithm>

namespace spillway {

bool Routes::Serves(const Group& group) const {
  const auto ready = replicas.find(group.name);
  return ready != replicas.end() && !ready->second.empty();
}

Seconds Routes::Timeout(const PlannedEndpoint* endpoint) const {
  return std::max<Seconds>(30s, 10 * slo.latency) + (endpoint == nullptr ? 0s : 2 * endpoint->startup);
}

Routes RoutesOf(const InferenceService& service, Plan plan) {
  // The plan follows an edit only once the operator has seen it, and not at all while it is held.
  std::erase_if(plan.endpoints, [&](const PlannedEndpoint& endpoint) {
    return std::ranges::none_of(service.variants, [&](const Variant& variant) {
      return std::ranges::count(variant.endpoints, endpoint.url, &Endpoint::url) > 0;
    });
  });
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
          .asks_replicas = asks_replicas};
}

}  // namespace spillway
