#include "planner/market/market.h"

#include <algorithm>
#include <cmath>

#include "planner/tuning.h"

namespace spillway {
namespace {

// Sums of fractions such as thirds may pass a whole number by a rounding error.
double WholeNodes(double nodes) { return std::ceil(nodes - 1e-6); }
double SpareOf(double nodes) { return std::max(0.0, WholeNodes(nodes) - nodes); }

}  // namespace

double NodeOffer::Price(double nodes) const {
  const double added = std::max(prepaid, WholeNodes(others + nodes)) - std::max(prepaid, WholeNodes(others));
  const double in_proportion = std::max(tuning::kAllButFree, 1 - (1.0 / services));
  // Room that still leaves a whole prepaid node spare takes nothing from other services, so
  // it is almost free.
  const double uncontested = std::clamp(prepaid - 1 - others, 0.0, nodes);
  return price_per_hour *
         (std::lerp(added, nodes - uncontested, in_proportion) + (tuning::kAllButFree * uncontested));
}

double NodeOffer::Bill(double nodes, double packed) const {
  if (as_if_alone || others == 0 || nodes == 0) return price_per_hour * WholeNodes(nodes);
  const double all = others + nodes;
  const double whole = std::min(WholeNodes(all), packed);
  if (whole <= all) return price_per_hour * whole * nodes / all;
  const double spare = SpareOf(nodes);
  return price_per_hour * (nodes + (spare == 0 ? 0 : (whole - all) * spare / (others_spare + spare)));
}

double Sum(const PoolBills& bills) {
  double sum = 0;
  for (const auto& [pool, bill] : bills) sum += bill;
  return sum;
}

void Market::Total::Count(const Claim& claim, int priority, int times) {
  nodes += times * claim.nodes;
  retiring += times * claim.retiring;
  nodes_by_priority[priority] += times * claim.nodes;
  instances += times * claim.instances;
  need += times * claim.need;
  services += times;
  spare += times * SpareOf(claim.nodes - claim.retiring);
}

void Market::Record(const std::string& service, Claims claims, int priority) {
  const auto& [before, priority_before] = claims_[service];
  for (const auto& [pool, claim] : before) totals_[pool].Count(claim, priority_before, -1);
  std::erase_if(totals_, [](const auto& entry) { return entry.second.services == 0; });
  for (const auto& [pool, claim] : claims) totals_[pool].Count(claim, priority, 1);
  if (claims.empty()) {
    claims_.erase(service);
  } else {
    claims_[service] = {std::move(claims), priority};
  }
}

const Claim* Market::Find(const std::string& pool, const std::string& service) const {
  const auto claims = claims_.find(service);
  if (claims == claims_.end()) return nullptr;
  const auto claim = claims->second.first.find(pool);
  return claim == claims->second.first.end() ? nullptr : &claim->second;
}

Market::Total Market::Others(const std::string& pool, const std::string& service) const {
  const auto found = totals_.find(pool);
  Total total = found == totals_.end() ? Total{} : found->second;
  if (const Claim* own = Find(pool, service)) total.Count(*own, claims_.at(service).second, -1);
  return total.services == 0 ? Total{} : total;
}

NodeOffer Market::OfferOf(const std::string& pool, const NodePool& nodes, const std::string& service,
                          int priority) const {
  const Total others = Others(pool, service);
  double above = 0;
  double peers = 0;
  for (const auto& [theirs, claimed] : others.nodes_by_priority) {
    if (theirs >= priority) (theirs > priority ? above : peers) += claimed;
  }
  // Services of equal priority cannot take what this service already has, whatever they claim.
  const Claim* own = Find(pool, service);
  const double room = std::max(nodes.max - above - peers,
                               std::min(own == nullptr ? 0 : own->nodes - own->retiring, nodes.max - above));
  // Other services' retiring replicas take room, but do not count as sharing a node's cost. Otherwise two
  // services could keep swapping pools.
  const double staying = others.nodes - others.retiring;
  const bool has_company = staying > 1e-6;
  return {.price_per_hour = nodes.price_per_hour,
          .others = has_company ? staying : 0,
          .others_spare = std::max(0.0, others.spare),
          .prepaid = static_cast<double>(nodes.scaling == Scaling::kFixed ? nodes.max : nodes.min),
          .room = std::max(0.0, room),
          .services = has_company ? others.services + 1 : 1,
          .minimum_billed = nodes.minimum_billed,
          .linger = nodes.linger,
          .spot = nodes.spot};
}

int Market::Grant(const std::string& pool, int concurrency, const std::string& service, int need) const {
  const Total others = Others(pool, service);
  const double fair = std::max(1.0, 1.0 * concurrency * need / std::max(1, others.need + need));
  // A grant that is close enough stands, so that one service's change does not rewrite every plan.
  const Claim* own = Find(pool, service);
  const bool stands = own != nullptr && others.services > 0 && own->instances <= fair &&
                      own->instances >= tuning::kStandsDownTo * fair;
  return std::max(0,
                  std::min(stands ? own->instances : static_cast<int>(fair), concurrency - others.instances));
}

PoolBills Market::Bills(const std::string& service, const Claims& claims, const CapacityPools& pools,
                        const std::map<std::string, int>& packed) const {
  PoolBills bills;
  for (const auto& [name, claim] : claims) {
    if (claim.nodes == 0) continue;
    // The pool was packed with the claim that is on record, so what is added to that may need more nodes.
    const Claim* recorded = Find(name, service);
    const double added = std::max(0.0, claim.nodes - (recorded == nullptr ? 0 : recorded->nodes));
    const auto needed = packed.find(name);
    const bool is_packed = needed != packed.end() && needed->second > 0;
    bills[name] = OfferOf(name, pools.at(name).nodes.value(), service)
                      .Bill(claim.nodes, is_packed ? needed->second + WholeNodes(added) : kUnlimited);
  }
  return bills;
}

}  // namespace spillway
