#include "planner/explain/adviser.h"

#include <algorithm>
#include <utility>

#include "lib/api/names.h"
#include "planner/market/claims.h"

namespace spillway {
namespace {

// So many that the gateways queue nothing, and pass requests on as a Service would.
constexpr int kTargetConcurrency = 1000;

// The target's pods on the first variant's first pool, by the rule that bills Spillway's own.
double TargetCost(const Question& question, const Target& target) {
  const Brief& brief = question.brief;
  const auto pool = brief.pools.find(brief.service.variants.front().pools.front());
  if (pool == brief.pools.end() || !pool->second.nodes) return 0;
  const NodePool& nodes = *pool->second.nodes;
  const auto listed = std::ranges::find(brief.catalog.node_pools, pool->first);
  const Offer offer = listed == brief.catalog.node_pools.end()
                          ? Offer{.price_per_hour = nodes.price_per_hour}
                          : question.problem.offers[listed - brief.catalog.node_pools.begin()];
  const int per_node = target.requests.empty() ? 1 : CountThatFit(target.requests, nodes.allocatable);
  return offer.Bill(static_cast<double>(target.replicas) / std::max(1, per_node));
}

// What the user's own pods do without: gateways, and calls that keep functions warm.
double Overhead(const Brief& brief, const Plan& paper) {
  double per_hour = GatewayCostPerHour(brief.service, brief.pools);
  for (const Spill& spill : paper.endpoints) {
    per_hour += spill.warm * spill.concurrency * spill.tariff.Price(LatencyAt(spill.batches, 1).Mean(), 0) *
                (1h / (0.8 * spill.idle_lifetime));
  }
  return per_hour;
}

}  // namespace

const Recommendation& Adviser::Advise(const Question& question, const Fleet& fleet, const Plan& paper,
                                      const RateHistogram& traffic, const Observation& observation,
                                      TimePoint now) {
  const Problem& problem = question.problem;
  const double overhead = Overhead(question.brief, paper);
  so_far_.summary = paper.Summary();
  so_far_.cost_per_hour = problem.Bill(fleet, traffic) + overhead;
  so_far_.target_cost_per_hour = TargetCost(question, observation.target.value());

  const double capacity = problem.Capacity(fleet);
  Seconds lead{};
  for (const auto& [candidate, replicas] : fleet.parts) {
    if (replicas > 0) lead = std::max(lead, problem.candidates[candidate].lead);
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
        (problem.NodeBill(fleet) + overhead + problem.SpillPrice(second->rows - started_)) / kSecondsPerHour;
    so_far_.target_cost += so_far_.target_cost_per_hour / kSecondsPerHour;
  }
  return so_far_;
}

Group TargetGroup(const InferenceService& service, const Target& target) {
  const Variant& variant = service.variants.front();
  Group group{{.name = TargetName(variant.name),
               .variant = variant.name,
               .model_name = variant.model_name,
               .accuracy = variant.accuracy,
               .concurrency = kTargetConcurrency}};
  group.port = variant.port;
  group.replicas = std::max(1, target.replicas);  // So that what it replaces waits for a Ready pod.
  group.share = 1;
  group.target = target.name;
  // Its selector may also match Spillway's replicas, if their template was copied from it.
  group.selector = std::format("{},!{}", target.selector, kServiceLabel);
  return group;
}

}  // namespace spillway
