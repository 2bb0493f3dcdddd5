#include "planner/explain/adviser.h"

#include <algorithm>
#include <utility>

#include "lib/api/names.h"
#include "planner/market/claims.h"

namespace spillway {
namespace {

// What the user's pods would cost on the first variant's first pool, by the rule that bills Spillway's own.
double UserDeploymentCost(const SearchInput& input, const ObservedDeployment& target) {
  const ServiceConfig& config = input.config;
  const auto pool = config.pools.find(config.service.variants.front().pools.front());
  if (pool == config.pools.end() || !pool->second.nodes) return 0;
  const NodePool& nodes = *pool->second.nodes;
  const auto listed = std::ranges::find(config.catalog.node_pools, pool->first);
  const NodeOffer offer = listed == config.catalog.node_pools.end()
                              ? NodeOffer{.price_per_hour = nodes.price_per_hour}
                              : input.model.offers[listed - config.catalog.node_pools.begin()];
  const int per_node = target.requests.empty() ? 1 : CountThatFit(target.requests, nodes.allocatable);
  return offer.Bill(static_cast<double>(target.replicas) / std::max(1, per_node));
}

// The hourly cost of what only Spillway needs: gateways, and calls that keep functions warm.
double Overhead(const ServiceConfig& config, const Plan& paper) {
  double per_hour = GatewayCostPerHour(config.service, config.pools);
  for (const PlannedEndpoint& endpoint : paper.endpoints) {
    per_hour += endpoint.warm * endpoint.concurrency *
                endpoint.tariff.Price(LatencyAt(endpoint.batches, 1).Mean(), 0) *
                (1h / (kWarmUpAt * endpoint.idle_lifetime));
  }
  return per_hour;
}

}  // namespace

const Recommendation& Adviser::Advise(const SearchInput& input, const Fleet& fleet, const Plan& paper,
                                      const RateHistogram& traffic, const Observation& observation,
                                      TimePoint now) {
  const CostModel& model = input.model;
  const double overhead = Overhead(input.config, paper);
  so_far_.summary = paper.Summary();
  so_far_.cost_per_hour = model.Bill(fleet, traffic) + overhead;
  so_far_.target_cost_per_hour = UserDeploymentCost(input, observation.user_deployment.value());

  const double capacity = model.Capacity(fleet);
  Seconds lead{};
  for (const auto& [candidate, replicas] : fleet.parts) {
    if (replicas > 0) lead = std::max(lead, model.candidates[candidate].lead);
  }
  if (capacity <= started_ || now - ordered_ >= lead) {
    started_ = capacity;
    ordered_ = now;
  }

  const TimePoint from = std::exchange(billed_until_, now).value_or(now);
  const std::optional<Statistics>& statistics = observation.statistics;
  if (!statistics) return so_far_;
  const auto count = std::min(std::ssize(statistics->seconds), SecondOf(now) - SecondOf(from));
  for (auto second = statistics->seconds.rbegin(); second < statistics->seconds.rbegin() + count; ++second) {
    so_far_.watched += 1s;
    so_far_.cost +=
        (model.NodeBill(fleet) + overhead + model.SpillPrice(second->rows - started_)) / kSecondsPerHour;
    so_far_.target_cost += so_far_.target_cost_per_hour / kSecondsPerHour;
  }
  return so_far_;
}

}  // namespace spillway
