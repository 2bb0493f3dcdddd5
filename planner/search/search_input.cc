#include "planner/search/search_input.h"

#include <algorithm>

#include "planner/market/claims.h"

#include "planner/tuning.h"

namespace spillway {

SearchInput::SearchInput(const ServiceConfig& given, const Evidence& evidence, const Plan& running,
                         const Observation& observation, const Market& market, TimePoint now)
    : config(given),
      forecast(evidence.outlook.forecast()),
      ratings(given.service, given.catalog, evidence.reports),
      model{.candidates = ratings.candidates,
            .mean_accuracy = given.service.accuracy.mean,
            .limits = given.service.limits,
            .rows_per_request = evidence.reports.rows_per_request()},
      evidence_(evidence),
      running_(running),
      observation_(observation),
      now_(now) {
  may_sleep = config.service.limits.min_replicas == 0 && config.catalog.endpoints.empty() &&
              !config.catalog.options.empty();
  {
    const Market::Turn turn = market.TakeTurn();
    Quote(market);
  }
  LeaveMoneyForCalls();
  for (size_t i = 0; i < model.candidates.size(); ++i)
    model.candidates[i].lead = evidence.deliveries.LeadOf(config.catalog.options[i]);
  AddEndpoints();
  AvoidStalls();
  PriceAccuracy();
  KeepWhatIsUnknown();
  KeepOneReplica();
  KeepAnnouncedReplicas();
  AllowSlowReplicas();
  SleepIfIdle();
}

void SearchInput::Quote(const Market& market) {
  GrantConcurrency(market);
  const std::vector<std::string>& pools = config.catalog.node_pools;
  const auto is_set_aside = [&](const std::string& pool) {
    return evidence_.deliveries.IsSetAside(pool, now_);
  };
  const bool has_choice = !std::ranges::all_of(pools, is_set_aside);
  model.offers.clear();
  for (const std::string& pool : pools) {
    NodeOffer& offer = model.offers.emplace_back(
        market.OfferOf(pool, config.pools.at(pool).nodes.value(), config.key(), observation_.priority));
    offer.as_if_alone = evidence_.planning_alone.IsWaiting(now_);
    if (!has_choice || !is_set_aside(pool)) continue;
    const Plan delivered{.groups = ReadyPart(running_.groups, observation_.ready)};
    offer.room = std::min(offer.room, ClaimsOf(config.service, delivered, config.pools)[pool].nodes);
  }
}

void SearchInput::GrantConcurrency(const Market& market) {
  std::map<std::string, int> needs;
  for (Ratings::Endpoint& endpoint : ratings.endpoints) {
    const auto before = std::ranges::find(running_.endpoints, endpoint.planned.name, &PlannedEndpoint::name);
    if (before != running_.endpoints.end()) endpoint.planned.warm = before->warm;
    needs[endpoint.planned.pool] += NeedOf(endpoint.planned);
  }
  for (Ratings::Endpoint& endpoint : ratings.endpoints) {
    PlannedEndpoint& planned = endpoint.planned;
    const int need = needs[planned.pool];
    const ServerlessPool& pool = config.pools.at(planned.pool).serverless.value();
    const int granted = market.Grant(planned.pool, pool.max_concurrency, config.key(), need);
    planned.max_instances = static_cast<int>(int64_t{granted} * NeedOf(planned) / need);
    if (!planned.api) continue;
    // A hosted API's limits are shared out as its concurrency is.
    const double share = std::max(1.0, 1.0 * planned.max_instances) / pool.max_concurrency;
    planned.api->requests_per_minute = std::floor(share * pool.api.value().requests_per_minute);
    planned.api->tokens_per_minute = std::floor(share * pool.api.value().tokens_per_minute);
  }
}

// Cuts the model's cost limit to what nodes may have: what calls have left of it, less the price of the data
// transfer to the nodes.
void SearchInput::LeaveMoneyForCalls() {
  const GatewayReports& reports = evidence_.reports;
  double& limit = model.limits.max_cost_per_hour;
  double per_gb = 0;
  for (const Option& option : config.catalog.options) per_gb = std::max(per_gb, option.group.price_per_gb);
  double margin = 0;
  double transfer = 0;
  double node = 0;
  if (per_gb > 0 && limit != kUnlimited) {
    const double bytes =
        evidence_.demand[Demand::kWindows - 1].Over(0) * reports.bytes_per_row() * kSecondsPerHour;
    node = std::ranges::min(model.offers, {}, &NodeOffer::price_per_hour).price_per_hour;
    margin = tuning::kTransferMargin * limit;
    transfer =
        std::max(margin, std::min(margin + (per_gb * bytes / kBytesPerGB), tuning::kMostForTransfer * limit));
  }
  const double calls = reports.spending().LastHour(now_);
  const NodeCosts& costs = running_.node_costs;
  const Seconds keeping = now_ < evidence_.paced_until ? 1h : costs.release;
  const auto affordable = [&](double others, Seconds lasting) {
    return costs.Affordable(std::max(0.0, limit - others), lasting, now_);
  };
  money_left = affordable(calls, keeping);
  // A node is worth buying only if there will still be money for it once it has started.
  Seconds lead{};
  for (const Option& option : config.catalog.options) lead = std::max(lead, option.lead);
  // Some requests answered are better than none, so no money is set aside that the first node needs.
  const auto beside_transfer = [&](double spent, Seconds lasting) {
    const double all = affordable(std::max(spent, transfer), lasting);
    return all >= node ? all : std::min(node, affordable(std::max(spent, margin), lasting));
  };
  const double to_buy = beside_transfer(calls + reports.spending().Held(), keeping + lead);
  const double to_keep = beside_transfer(calls, keeping);
  limit = std::max(to_buy, std::min(running_.node_cost_per_hour, to_keep));
}

void SearchInput::AddEndpoints() {
  const GatewayReports& reports = evidence_.reports;
  // A row that spills is not sent to a node, which may have a price too.
  double per_gb = config.catalog.node_pools.empty() ? 0 : kUnlimited;
  for (const std::string& pool : config.catalog.node_pools)
    per_gb = std::min(per_gb, config.pools.at(pool).price_per_gb_transferred);
  for (const Ratings::Endpoint& endpoint : ratings.endpoints) {
    if (!endpoint.usable || reports.latest().at_cost_limit ||
        reports.bytes_per_row() > endpoint.planned.max_payload_bytes)
      continue;
    model.endpoints.push_back(
        {.capacity = endpoint.Capacity(),
         .accuracy = endpoint.planned.accuracy,
         .price_per_row =
             std::max(0.0, endpoint.price_per_row - (per_gb * reports.bytes_per_row() / kBytesPerGB))});
  }
}

// Rules out the candidates whose replicas do not start, if any other candidate would do.
void SearchInput::AvoidStalls() {
  std::vector<Candidate*> stalled;
  bool has_choice = false;
  for (size_t i = 0; i < model.candidates.size(); ++i) {
    Candidate& kind = model.candidates[i];
    if (evidence_.stalls.IsStalled(config.catalog.options[i].group, observation_.ready)) {
      stalled.push_back(&kind);
    } else if (kind.capacity > 0 && kind.accuracy >= model.mean_accuracy.value_or(kind.accuracy) &&
               model.offers[kind.pool].room > 0) {
      has_choice = true;
    }
  }
  if (!has_choice) return;
  for (Candidate* kind : stalled) kind->capacity = 0;
}

void SearchInput::PriceAccuracy() {
  const auto [worst, best] = std::ranges::minmax_element(config.service.variants, {}, &Variant::accuracy);
  model.best_accuracy = best->accuracy;
  if (best->accuracy == worst->accuracy || model.offers.empty()) return;
  const double cheapest_node = std::ranges::min(model.offers, {}, &NodeOffer::price_per_hour).price_per_hour;
  model.accuracy_worth = tuning::kNearTie * std::max(cheapest_node, running_.node_cost_per_hour) /
                         (best->accuracy - worst->accuracy);
}

// Missing statistics are not silence, but no reason to start a replica either.
bool SearchInput::IsIdle() const {
  const bool is_asleep = running_.groups.empty();
  return (observation_.statistics || is_asleep) &&
         evidence_.IsIdleFor(config.service.limits.idle_timeout, now_).value_or(is_asleep);
}

// Keeps the replica count from falling until traffic has shown how fast an unprofiled variant is.
void SearchInput::KeepWhatIsUnknown() {
  const Demand& demand = evidence_.demand;
  const bool unknown = std::ranges::any_of(
      config.catalog.options, [&](const Option& option) { return !evidence_.reports.Knows(option.group); });
  const bool unused =
      may_sleep ? IsIdle()
                : demand.age() > tuning::kStartupsUntilUnused * demand.startup() && demand.IsSilent();
  if (!unknown || unused) return;
  Limits& limits = model.limits;
  const int theirs = observation_.user_deployment ? observation_.user_deployment->replicas : 0;
  limits.min_replicas = std::clamp(std::max({1, LastingReplicas(running_.groups), theirs}),
                                   limits.min_replicas, limits.max_replicas);
}

// Requires a replica if the gateways ask for one. Some requests can go to no endpoint, or only once a replica
// has accepted their caller. With no endpoint, the last replica also stays until `limits.idleTimeout` has
// passed, and a canary needs one to be tried on.
void SearchInput::KeepOneReplica() {
  const bool is_only_hope = model.endpoints.empty() && !IsIdle();
  const bool is_trying = running_.canary && !running_.canary->is_rolled_back() && !running_.groups.empty();
  if ((evidence_.reports.latest().needs_replica || is_only_hope || is_trying) &&
      !config.catalog.options.empty())
    model.limits.min_replicas = std::max(model.limits.min_replicas, 1);
}

// Replicas that a schedule asks for are ordered a start-up before they are due.
void SearchInput::KeepAnnouncedReplicas() {
  if (config.catalog.options.empty()) return;
  const Announced announced =
      AnnouncedFor(config.service.schedule, now_, now_ + evidence_.LeadOf(config.catalog, running_));
  Limits& limits = model.limits;
  limits.min_replicas = std::clamp(announced.min_replicas, limits.min_replicas, limits.max_replicas);
}

// Where only endpoints are in time, replicas that are required still have to run, or the requests that may
// not spill would get no answer at all. They get the quickest shape, and no more of it than those requests
// need.
void SearchInput::AllowSlowReplicas() {
  Limits& limits = model.limits;
  if (limits.min_replicas == 0 || model.candidates.empty() ||
      std::ranges::max(model.candidates, {}, &Candidate::capacity).capacity > 0)
    return;
  const auto quickest = std::ranges::min_element(
      ratings.options, {}, [&](const Rating& rating) { return rating.Needs(config.service.slo); });
  model.candidates[quickest - ratings.options.begin()].capacity = quickest->capacity;
  const double needed = tuning::kBoundHeadroom * evidence_.reports.bound_per_second() / quickest->capacity;
  limits.max_replicas = static_cast<int>(std::clamp<double>(
      std::ceil(needed), limits.min_replicas, std::max(limits.min_replicas, limits.max_replicas)));
}

// The forecast never rules a request out, and would keep a replica for hours. Only one that is due on the
// clock wakes an idle service.
void SearchInput::SleepIfIdle() {
  const bool is_expected = forecast.is_announced || forecast.surge_period > 0s;
  if (may_sleep && model.limits.min_replicas == 0 && !is_expected && IsIdle()) model.limits.max_replicas = 0;
}

void SearchInput::PriceMisses(const Fleet& running) {
  const Objective& slo = config.service.slo;
  // More replicas do not help where even an idle one is late.
  const double pressure =
      ratings.reachable()
          ? evidence_.outlook.allowance().Pressure(forecast.surprise_rows / model.rows_per_request)
          : 0;

  model.risk = MissRisk(forecast, slo, model.ServersOf(running), RowPrice(), pressure);
}

// What a row costs on the cheapest node that could serve all of the traffic, if it were never idle. If none
// could, it is the price on the dearest, since that one will have to be bought too.
double SearchInput::RowPrice() const {
  double cheapest = kUnlimited;
  double dearest = 0;
  for (const Candidate& kind : model.candidates) {
    if (kind.capacity == 0) continue;
    const NodeOffer& offer = model.offers[kind.pool];
    const double per_node = kind.capacity * kind.per_node;
    const double price = offer.price_per_hour / kSecondsPerHour / per_node;
    dearest = std::max(dearest, price);
    const bool could_serve_all = !offer.spot && offer.room * per_node >= forecast.ahead.Over(0) &&
                                 kind.accuracy >= model.mean_accuracy.value_or(kind.accuracy);
    if (could_serve_all) cheapest = std::min(cheapest, price);
  }
  // A miss is never the cheap way out: it costs more than the dearest endpoint does.
  double price = std::min(cheapest, dearest);
  for (const EndpointOffer& endpoint : model.endpoints) price = std::max(price, endpoint.price_per_row);
  return price;
}

}  // namespace spillway
