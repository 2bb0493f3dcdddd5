#include "planner/market/node_bill.h"

#include <algorithm>
#include <utility>

namespace spillway {
namespace {

// The longest time from a plan giving up a node until that node is empty. Its replicas may
// finish their calls.
Seconds DrainOf(const InferenceService& service) {
  Seconds longest = 30s;  // Kubernetes' default, which the pods of an earlier template may have.
  for (const Variant& variant : service.variants) longest = std::max(longest, Seconds(variant.grace_seconds));
  return longest;
}

}  // namespace

Seconds LongestRelease(const ServiceConfig& config) {
  Seconds longest{};
  for (const auto& [name, pool] : config.pools) {
    if (pool.nodes)
      longest = std::max({longest, DrainOf(config.service) + pool.nodes->linger, pool.nodes->minimum_billed});
  }
  return longest;
}

NodeBill::NodeBill(double total, const PoolBills& planned, const ServiceConfig& config, TimePoint now)
    : inherited_{.per_hour = std::max(0.0, total - Sum(planned)), .until = now + LongestRelease(config)} {
  Record(planned, {}, config, now);
}

double NodeBill::With(const PoolBills& planned, TimePoint now) const {
  PoolBills billed = planned;
  for (const auto& [name, pool] : pools_) {
    double& bill = billed[name];
    for (const Owed& owed : pool.minimums) bill += owed.At(now);
    bill = std::max(bill, pool.seen);
    for (const Owed& owed : pool.earlier) bill = std::max(bill, owed.At(now));
  }
  return Sum(billed) + inherited_.At(now);
}

void NodeBill::Record(const PoolBills& planned, const PoolBills& unneeded, const ServiceConfig& config,
                      TimePoint now) {
  const CapacityPools& pools = config.pools;
  for (const auto& [name, bill] : planned) pools_.try_emplace(name);
  for (auto& [name, pool] : pools_) {
    const auto has_lapsed = [&](const Owed& owed) { return owed.until <= now; };
    std::erase_if(pool.earlier, has_lapsed);
    std::erase_if(pool.minimums, has_lapsed);
    const double before = std::exchange(pool.planned, planned.contains(name) ? planned.at(name) : 0);
    // The pool has not yet heard of this plan, so its unneeded nodes are those beyond the last one.
    const double present = before + (unneeded.contains(name) ? unneeded.at(name) : 0);
    pool.seen = std::max(pool.planned, std::min(pool.seen, present));
    if (pool.planned > before) pool.raised_at = now;
    const auto terms = pools.find(name);
    if (pool.planned >= before || terms == pools.end() || !terms->second.nodes) continue;
    const NodePool& nodes = *terms->second.nodes;
    pool.earlier.push_back({.per_hour = before, .until = now + DrainOf(config.service) + nodes.linger});
    pool.minimums.push_back(
        {.per_hour = before - pool.planned, .until = pool.raised_at + nodes.minimum_billed});
  }
}

}  // namespace spillway
