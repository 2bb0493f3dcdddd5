#include "planner/search/search_input.h"

#include <algorithm>

#include "planner/market/claims.h"

namespace spillway {
namespace {

// Capacity is bought for all but this part of the misses that the objective allows. The rest is for
// surprises.
constexpr double kMissesPlanned = 0.5;
// A near tie, which the more accurate fleet wins, as a part of the bill.
constexpr double kNearTie = 0.02;
// A part of the limit. Gateways leave half of it unspent.
constexpr double kTransferMargin = 0.02;

}  // namespace

Question::Question(const Brief& given, const Experience& experience, const Plan& running,
                   const Observation& observation, const Market& market, TimePoint now)
    : brief(given),
      menu(given.service, given.catalog, experience.history),
      problem{.candidates = menu.candidates,
              .mean_accuracy = given.service.accuracy.mean,
              .limits = given.service.limits,
              .rows_per_request = experience.history.rows_per_request()},
      experience_(experience),
      running_(running),
      observation_(observation),
      now_(now) {
  {
    const Market::Turn turn = market.TakeTurn();
    Quote(market);
  }
  LeaveMoneyForCalls();
  for (size_t i = 0; i < problem.candidates.size(); ++i)
    problem.candidates[i].lead = experience.deliveries.LeadOf(brief.catalog.options[i]);
  AddOutlets();
  AvoidStalls();
  PriceAccuracy();
  KeepWhatIsUnknown();
  KeepOneReplica();
}

void Question::Quote(const Market& market) {
  GrantConcurrency(market);
  const std::vector<std::string>& pools = brief.catalog.node_pools;
  const auto is_set_aside = [&](const std::string& pool) {
    return experience_.deliveries.IsSetAside(pool, now_);
  };
  const bool has_choice = !std::ranges::all_of(pools, is_set_aside);
  problem.offers.clear();
  for (const std::string& pool : pools) {
    Offer& offer = problem.offers.emplace_back(
        market.OfferOf(pool, brief.pools.at(pool).nodes.value(), brief.key(), observation_.priority));
    offer.as_if_alone = now_ < experience_.wary_until;
    if (!has_choice || !is_set_aside(pool)) continue;
    const Plan delivered{.groups = ReadyPart(running_.groups, observation_.ready)};
    offer.room = std::min(offer.room, ClaimsOf(brief.service, delivered, brief.pools)[pool].nodes);
  }
}

void Question::GrantConcurrency(const Market& market) {
  std::map<std::string, int> needs;
  for (Menu::Endpoint& endpoint : menu.endpoints) {
    const auto before = std::ranges::find(running_.endpoints, endpoint.spill.name, &Spill::name);
    if (before != running_.endpoints.end()) endpoint.spill.warm = before->warm;
    needs[endpoint.spill.pool] += NeedOf(endpoint.spill);
  }
  for (Menu::Endpoint& endpoint : menu.endpoints) {
    Spill& spill = endpoint.spill;
    const int need = needs[spill.pool];
    const int granted = market.Grant(
        spill.pool, brief.pools.at(spill.pool).serverless.value().max_concurrency, brief.key(), need);
    spill.max_instances = static_cast<int>(int64_t{granted} * NeedOf(spill) / need);
  }
}

// Nodes may have what calls have left of the limit, but not what it will cost to send them requests.
void Question::LeaveMoneyForCalls() {
  const History& history = experience_.history;
  double& limit = problem.limits.max_cost_per_hour;
  double per_gb = 0;
  for (const Option& option : brief.catalog.options) per_gb = std::max(per_gb, option.group.price_per_gb);
  double transfer = 0;
  if (per_gb > 0 && limit != kUnlimited) {
    const double bytes =
        experience_.demand[Demand::kWindows - 1].Over(0) * history.bytes_per_row() * kSecondsPerHour;
    // Some requests answered are better than none, so there is always money for one node.
    const double node = std::ranges::min(problem.offers, {}, &Offer::price_per_hour).price_per_hour;
    const double margin = kTransferMargin * limit;
    transfer = std::max(margin, std::min({margin + (per_gb * bytes / kBytesPerGB), limit / 2, limit - node}));
  }
  const double calls = history.spending().LastHour(now_);
  const NodeCosts& costs = running_.node_costs;
  const Seconds keeping = now_ < experience_.paced_until ? 1h : costs.release;
  const auto affordable = [&](double others, Seconds lasting) {
    return costs.Affordable(std::max(0.0, limit - others), lasting, now_);
  };
  money_left = affordable(calls, keeping);
  // A node is worth buying only if there will still be money for it once it has started.
  Seconds lead{};
  for (const Option& option : brief.catalog.options) lead = std::max(lead, option.lead);
  const double to_buy = affordable(std::max(calls + history.spending().Held(), transfer), keeping + lead);
  const double to_keep = affordable(std::max(calls, transfer), keeping);
  limit = std::max(to_buy, std::min(running_.node_cost_per_hour, to_keep));
}

void Question::AddOutlets() {
  const History& history = experience_.history;
  // A row that spills is not sent to a node, which may have a price too.
  double per_gb = brief.catalog.node_pools.empty() ? 0 : kUnlimited;
  for (const std::string& pool : brief.catalog.node_pools)
    per_gb = std::min(per_gb, brief.pools.at(pool).price_per_gb_transferred);
  for (const Menu::Endpoint& endpoint : menu.endpoints) {
    if (!endpoint.usable || history.latest().at_cost_limit ||
        history.bytes_per_row() > endpoint.spill.max_payload_bytes)
      continue;
    problem.outlets.push_back(
        {.capacity = endpoint.Capacity(),
         .accuracy = endpoint.spill.accuracy,
         .price_per_row =
             std::max(0.0, endpoint.price_per_row - (per_gb * history.bytes_per_row() / kBytesPerGB))});
  }
}

// Rules out what does not start, if anything else on nodes would do.
void Question::AvoidStalls() {
  std::vector<Candidate*> stalled;
  bool has_choice = false;
  for (size_t i = 0; i < problem.candidates.size(); ++i) {
    Candidate& kind = problem.candidates[i];
    if (experience_.stalls.Stop(brief.catalog.options[i].group, observation_.ready)) {
      stalled.push_back(&kind);
    } else if (kind.capacity > 0 && kind.accuracy >= problem.mean_accuracy.value_or(kind.accuracy) &&
               problem.offers[kind.pool].room > 0) {
      has_choice = true;
    }
  }
  if (!has_choice) return;
  for (Candidate* kind : stalled) kind->capacity = 0;
}

void Question::PriceAccuracy() {
  const auto [worst, best] = std::ranges::minmax_element(brief.service.variants, {}, &Variant::accuracy);
  problem.best_accuracy = best->accuracy;
  if (best->accuracy == worst->accuracy || problem.offers.empty()) return;
  const double cheapest_node = std::ranges::min(problem.offers, {}, &Offer::price_per_hour).price_per_hour;
  problem.accuracy_worth =
      kNearTie * std::max(cheapest_node, running_.node_cost_per_hour) / (best->accuracy - worst->accuracy);
}

// Until traffic has shown how fast an unprofiled variant is, there are no grounds for another count.
void Question::KeepWhatIsUnknown() {
  const Demand& demand = experience_.demand;
  const bool unknown = std::ranges::any_of(
      brief.catalog.options, [&](const Option& option) { return !experience_.history.Knows(option.group); });
  const bool unused = demand.age() > 3 * demand.startup() && demand.IsSilent();
  if (!unknown || unused) return;
  Limits& limits = problem.limits;
  const int theirs = observation_.target ? observation_.target->replicas : 0;
  limits.min_replicas = std::clamp(std::max({1, LastingReplicas(running_.groups), theirs}),
                                   limits.min_replicas, limits.max_replicas);
}

// Some requests can go to no endpoint, or only once a replica has accepted their caller.
void Question::KeepOneReplica() {
  if (experience_.history.latest().needs_replica && !brief.catalog.options.empty())
    problem.limits.min_replicas = std::max(problem.limits.min_replicas, 1);
}

void Question::Require() {
  const Demand& demand = experience_.demand;
  const double allowed = kMissesPlanned * brief.service.slo.MissBudget();
  double required = 0;
  // In every window that is long enough to act on. A share of the rows does not fall as they all fade.
  for (size_t window = Demand::kOneStartup; window < Demand::kWindows && !demand.IsSilent(); ++window)
    required = std::max(required, demand[window].CapacityFor(allowed));
  // Where peaks are far above the mean there have been few of them, and the next may be twice as high.
  const double burstiness =
      required == 0 ? 0 : std::max(0.0, 1 - (2 * demand[Demand::kWindows - 1].Over(0) / required));
  problem.required = required * (1 + (burstiness * burstiness));
}

}  // namespace spillway
