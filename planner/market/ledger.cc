#include "planner/market/ledger.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "planner/market/claims.h"
#include "planner/rollout/next_step.h"
#include "planner/tuning.h"

namespace spillway {
namespace {

// On a shared pool there is no telling whose nodes these were.
PoolBills UnneededNodesOf(const ServiceConfig& config, const Observation& observation, const Market& market) {
  PoolBills bills;
  for (const auto& [name, pool] : config.pools) {
    const auto unneeded = observation.unneeded_nodes.find(name);
    if (pool.nodes && unneeded != observation.unneeded_nodes.end() &&
        market.OfferOf(name, *pool.nodes, config.key()).others == 0)
      bills[name] = unneeded->second * pool.nodes->price_per_hour;
  }
  return bills;
}

}  // namespace

bool Ledger::Review(Plan& running, const ServiceConfig& config, const Spending& calls, TimePoint now) {
  if (std::exchange(lowered_, false)) ForgiveExcess(running, config, calls, now);
  const NodeCosts& costs = running.node_costs;
  const double usual = std::min(costs.Usual(now), running.node_cost_per_hour);
  return costs.Sustained(usual, now) + calls.LastHour(now) >
         tuning::kNearlySpent * config.service.limits.max_cost_per_hour;
}

// Scales down what nodes have cost under a higher limit to fit the new one. Counted in full, that cost would
// stop every node.
void Ledger::ForgiveExcess(Plan& running, const ServiceConfig& config, const Spending& calls, TimePoint now) {
  const double left = std::max(0.0, config.service.limits.max_cost_per_hour - calls.LastHour(now));
  const double cost = running.node_costs.Sustained(running.node_cost_per_hour, now);
  if (cost <= left) return;
  for (NodeCosts::Step& step : running.node_costs.steps) step.per_hour *= left / cost;
  forgiven_above_ = running.node_cost_per_hour * left / cost;
  forgiven_until_ = now + tuning::kOperatorAway + LongestRelease(config);
}

const NodeBill& Ledger::Bill(const Plan& running, const ServiceConfig& config, const Market& market,
                             TimePoint now) {
  if (!bill_) {
    const Claims claims = ClaimsOf(config.service, running, config.pools);
    bill_.emplace(running.node_cost_per_hour, market.Bills(config.key(), claims, config.pools, {}), config,
                  now);
  }
  return *bill_;
}

double Ledger::Book(Plan& next, const Plan& running, const SearchInput& input, const Observation& observation,
                    Market& market, TimePoint now) {
  const ServiceConfig& config = input.config;
  Plan admitted = next;
  CutRefused(admitted.groups, observation);
  Claims claims = ClaimsOf(config.service, admitted, config.pools);
  const PoolBills bills = market.Bills(config.key(), claims, config.pools, observation.packed_nodes);
  market.Record(config.key(), std::move(claims), observation.priority);
  bill_.value().Record(bills, UnneededNodesOf(config, observation, market), config, now);

  const double bill = bill_->With(bills, now);
  const double published = running.node_cost_per_hour;
  const bool shares =
      std::ranges::any_of(input.model.offers, [](const NodeOffer& offer) { return offer.others > 0; });
  const bool is_safe = bill <= published || tuning::kBillSafetyFactor * bill < input.money_left;
  const bool stands = shares && is_safe && std::abs(bill - published) <= tuning::kBillTolerance * published &&
                      next.groups == running.groups;
  next.node_cost_per_hour = stands ? published : bill;
  next.node_costs = running.node_costs;
  if (config.service.limits.max_cost_per_hour != kUnlimited) {
    const double most = now < forgiven_until_ ? forgiven_above_ : kUnlimited;
    next.node_costs.Record(std::min(next.node_cost_per_hour, most), now);
    next.node_costs.release = std::min<Seconds>(tuning::kOperatorAway + LongestRelease(config), 1h);
  }
  return Sum(bills);
}

}  // namespace spillway
