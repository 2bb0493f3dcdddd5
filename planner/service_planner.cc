#include "planner/service_planner.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "planner/market/claims.h"
#include "planner/rollout/access.h"
#include "planner/rollout/transition.h"
#include "planner/search/search.h"

namespace spillway {
namespace {

// A long history is worked through in at most this many steps.
constexpr size_t kMaxSteps = 60;
// A service's part of a shared pool's bill moves with every other's plan. Its status follows only this far a
// move.
constexpr double kBillTolerance = 0.05;

// A replica that has failed a trial too is unlikely to be back soon.
constexpr int kEjectionsForStandIn = 2;
// The limit counts as used up at this share, which leaves a burst too little to start a node with.
constexpr double kNearlySpent = 0.9;
// A burst is ended by the operator, which a new leader or a restart may keep away for this long.
constexpr Seconds kOperatorAway = 2min;
// Rows that only nodes can take have nowhere to spill when they bunch.
constexpr double kBoundHeadroom = 1.3;

// No node is held for pods that the cluster refuses, but one goes on trying.
void CutRefused(std::vector<Group>& groups, const Observation& observation) {
  for (Group& group : groups) {
    if (const auto has = observation.refused.find(group.name); has != observation.refused.end())
      group.replicas = std::min(group.replicas, has->second + 1);
  }
}

}  // namespace

void ServicePlanner::Configure(const InferenceService& service, const CapacityPools& pools,
                               const std::vector<ModelProfile>& profiles) {
  const ServiceConfig before =
      std::exchange(config_, {service, pools, BuildCatalog(service, pools, profiles)});
  edited_ = !before.service.variants.empty();
  lowered_ =
      lowered_ || (edited_ && service.limits.max_cost_per_hour < before.service.limits.max_cost_per_hour);
  papers_.Translate([&](const Fleet& fleet) {
    std::vector<Group> groups;
    for (const auto& [candidate, replicas] : fleet.parts) {
      if (replicas > 0) groups.emplace_back(before.catalog.options[candidate].group).replicas = replicas;
    }
    return config_.FleetOf(groups);
  });
  if (before.catalog.options.empty()) papers_.Reset(config_.FleetOf(plan_.groups));

  const std::vector<Option>& options = catalog().options;
  const Seconds startup =
      std::max<Seconds>(options.empty() ? 60s : std::ranges::min(options, {}, &Option::lead).lead, 8s);
  if (service.slo.latency != before.service.slo.latency ||
      std::abs(std::log2(startup / evidence_.demand.startup())) > 0.5) {
    evidence_.demand = Demand(startup, 0.6 * service.slo.latency);
    since_ = 0;  // The gateways still have the last hour.
  }
}

Seconds ServicePlanner::interval() const {
  return std::clamp<Seconds>(std::chrono::round<std::chrono::seconds>(evidence_.demand.startup() / 20), 2s,
                             5s);
}

Decision ServicePlanner::Decide(const Observation& observation, Market& market, TimePoint now) {
  const std::optional<Statistics>& statistics = observation.statistics;
  if (statistics) evidence_.reports.Note(*statistics, plan_);
  evidence_.reports.SettleAccounts(observation.gateways, now);
  Pace(now);
  evidence_.deliveries.Watch(catalog(), plan_.groups, observation.ready, now);
  evidence_.stalls.Watch(catalog(), evidence_.deliveries, plan_.groups, observation.ready, now);

  SearchInput input(config_, evidence_, plan_, observation, market, now);
  const Fleet before = papers_.fleet();
  if (!edited_ && now >= evidence_.wary_until && !input.model.Affords(before)) {
    evidence_.wary_until = now + evidence_.wariness;
    evidence_.wariness = std::min<Seconds>(2 * evidence_.wariness, 8h);
  }
  const bool has_news = statistics && statistics->end() > std::max(since_, statistics->first_second);
  if (has_news) {
    Learn(*statistics, input);
  } else {
    KeepFleet(input);
  }

  Market::Turn turn = market.TakeTurn();
  Confirm(input, market, before);
  if (!node_bill_) {
    const Claims claims = ClaimsOf(config_.service, plan_, config_.pools);
    node_bill_.emplace(plan_.node_cost_per_hour, market.Bills(config_.key(), claims, config_.pools, {}),
                       config_, now);
  }
  const Mode mode = config_.service.mode;
  const bool is_new = plan_.reason.empty();  // Then there is nothing to hold.
  Decision decision = [&] {
    if (mode == Mode::kRecommend) return Recommend(input, observation, now);
    if (mode == Mode::kHold && !is_new) return Hold(input, observation, market);
    return Manage(input, observation, market, has_news, now);
  }();
  const double cost_per_hour = Book(decision.plan, input, observation, market, now);
  turn.unlock();
  decision.plan.revision = mode == Mode::kHold && !is_new ? plan_.revision : catalog().revision;
  CarryOpenKinds(decision.plan, plan_, evidence_.reports.latest().access, observation.ready);

  Narrate(decision.plan, plan_,
          {.edited = std::exchange(edited_, false),
           .stalled = decision.stalled,
           .cost_per_hour = cost_per_hour,
           .capacity_before = CapacityOf(plan_),
           .capacity_after = CapacityOf(decision.plan),
           .traffic = evidence_.demand.age() > 0s ? &traffic() : nullptr,
           .window = window()});
  plan_ = decision.plan;
  decision.observed = evidence_.reports.Summarize(now);
  const Symptoms symptoms = Examine(input.model, observation, decision.observed);
  decision.slo_finding = Assess(config_.service, catalog(), input.ratings, symptoms);
  decision.unreadable_secret = symptoms.unreadable_secret;
  return decision;
}

Explanation ServicePlanner::Explain(const std::vector<ModelProfile>& profiles, const Observation& observation,
                                    const Market& market, TimePoint now) const {
  const auto input_for = [&](const ServiceConfig& config) {
    SearchInput input(config, evidence_, plan_, observation, market, now);
    input.Require();
    return input;
  };
  Explanation explanation = spillway::Explain(config_, profiles, input_for, papers_.fleet(), traffic());
  explanation.window = window();
  return explanation;
}

double ServicePlanner::CapacityOf(const Group& group) const {
  const GatewayReports& reports = evidence_.reports;
  if (!reports.Knows(group) || !group.target.empty()) return 0;
  return Rate(group, config_.service.slo.Usable(), reports.CorrectionOf(group), 0s,
              reports.MergeableAt(group))
      .capacity;
}

double ServicePlanner::CapacityOf(const Plan& plan) const {
  double capacity = 0;
  for (const Group& group : plan.groups) capacity += group.retiring ? 0 : group.replicas * CapacityOf(group);
  return capacity;
}

Seconds ServicePlanner::window() const {
  return std::min(evidence_.demand.Window(papers_.leader()), evidence_.demand.age());
}

// Choosing the fleet.

// What nodes have cost under a higher limit counts only up to the new one. In full, it would stop them all.
void ServicePlanner::ForgiveExcess(TimePoint now) {
  const double left = std::max(0.0, config_.service.limits.max_cost_per_hour - spending().LastHour(now));
  const double cost = plan_.node_costs.Sustained(plan_.node_cost_per_hour, now);
  if (cost <= left) return;
  for (NodeCosts::Step& step : plan_.node_costs.steps) step.per_hour *= left / cost;
  forgiven_above_ = plan_.node_cost_per_hour * left / cost;
  forgiven_until_ = now + kOperatorAway + LongestRelease(config_);
}

void ServicePlanner::Pace(TimePoint now) {
  if (std::exchange(lowered_, false)) ForgiveExcess(now);
  const NodeCosts& costs = plan_.node_costs;
  const double usual = std::min(costs.Usual(now), plan_.node_cost_per_hour);
  if (costs.Sustained(usual, now) + spending().LastHour(now) >
      kNearlySpent * config_.service.limits.max_cost_per_hour)
    evidence_.paced_until = now + 1h;
}

// Runs the shadows through the new seconds, and leaves the objective's needs in the question.
void ServicePlanner::Learn(const Statistics& statistics, SearchInput& input) {
  CostModel& model = input.model;
  Demand& demand = evidence_.demand;
  const Fleet running = papers_.fleet();
  since_ = std::max(since_, statistics.first_second);
  const auto step = std::max(2 * static_cast<size_t>(interval().count()),
                             static_cast<size_t>(statistics.end() - since_) / kMaxSteps);
  const bool catching_up = statistics.end() - since_ > 2 * demand.startup().count();
  while (since_ < statistics.end()) {
    std::vector<double> rates;
    for (; since_ < statistics.end() && rates.size() < step; ++since_) {
      rates.push_back(demand.Add(statistics.seconds[since_ - statistics.first_second].rows));
      warm_pool_.Add(rates.back());
    }
    demand.Total();
    input.Require();
    // A short history is no grounds for giving up what takes long to get back.
    model.required_on_nodes = std::max(demand.age() < demand.startup() ? model.Capacity(running) : 0,
                                       kBoundHeadroom * evidence_.reports.bound_per_second());
    papers_.Step(model, demand, rates, TimePoint(Seconds(since_)));
  }
  // The past shows which window to trust, but the next move starts from the fleet that really runs.
  if (catching_up) {
    papers_.Override(running);
    papers_.Step(model, demand, {}, TimePoint(Seconds(since_)));
  }
}

// Keeps the fleet, unless an edit has left it without some of its replicas or outside its limits.
void ServicePlanner::KeepFleet(const SearchInput& input) {
  CostModel model = input.model;
  const Fleet& fleet = papers_.fleet();
  const int running = LastingReplicas(plan_.groups);
  Limits& limits = model.limits;
  // Money that is only set aside for transfer is no reason to give up what runs.
  limits.max_cost_per_hour = std::clamp(model.NodeBill(fleet), limits.max_cost_per_hour, input.money_left);
  const bool whole = fleet.replicas() > 0 || running == 0;
  if (whole && fleet.replicas() >= limits.min_replicas && fleet.replicas() <= limits.max_replicas &&
      model.Affords(fleet))
    return;
  limits.min_replicas = std::clamp(running, limits.min_replicas, limits.max_replicas);
  const RateHistogram none;
  papers_.Reset(BestFleet(model, Shortlist(model, none, none), fleet, none,
                          evidence_.demand.Window(Demand::kWindows - 1)));
}

// The search took no turn at the market. If another service has had the room since, the change must wait.
void ServicePlanner::Confirm(SearchInput& input, const Market& market, const Fleet& before) {
  const Fleet fleet = papers_.fleet();
  const auto violation = [&] { return input.model.Evaluate(fleet, before, traffic(), 1s).violation; };
  const double as_quoted = violation();
  input.Quote(market);
  if (violation() > as_quoted) papers_.Override(before);
}

// Making the plan, in each mode.

Decision ServicePlanner::Manage(const SearchInput& input, const Observation& observation,
                                const Market& market, bool has_learnt, TimePoint now) const {
  const ReadyReplicas& ready = observation.ready;
  const std::vector<Group> serving = ReadyPart(plan_.groups, ready);
  Decision decision{.plan = {.endpoints = PlanEndpoints(input.ratings, serving)}};
  std::vector<Group>& groups = decision.plan.groups;
  std::vector<PlannedEndpoint>& endpoints = decision.plan.endpoints;
  if (std::ranges::all_of(serving, [](const Group& group) { return group.replicas == 0; }))
    KeepLastEndpoints(endpoints);
  // A pool deleted by mistake, or an edit that leaves nothing to run, must not end a service.
  if (catalog().options.empty() &&
      (catalog().endpoints.empty() || !catalog().Explain(Rejection::Cause::kPoolMissing).empty())) {
    groups = plan_.groups;
    return decision;
  }

  const std::vector<Group> target = config_.GroupsOf(WithStandIns(input.model, observation), input.ratings);
  groups = Roll(target, ready, config_.service.max_unavailable);
  const bool has_no_successor =
      target.empty() && std::ranges::none_of(endpoints, [&](const PlannedEndpoint& endpoint) {
        return std::ranges::count(plan_.endpoints, endpoint.name, &PlannedEndpoint::name) > 0;
      });
  for (const Group& old : plan_.groups) {
    // Without statistics the target may be only what a stall or a lack of money had cut it to.
    const bool is_unsure =
        !has_learnt && old.retiring && std::ranges::count(target, old.name, &Group::name) == 0;
    if (is_unsure || (has_no_successor && !old.target.empty())) KeepRetiring(groups, old, old.replicas);
  }
  const Transition transition(input, plan_.groups, target, observation, market);
  decision.needs_room = !transition.MakeRoom(groups);
  transition.Ration(groups, node_bill_.value(), now);

  CutRefused(groups, observation);
  for (Group& group : groups) {
    if (group.retiring || !evidence_.stalls.Stop(group, ready)) continue;
    group.replicas = 1;
    decision.stalled = true;
  }
  return decision;
}

int ServicePlanner::AilingIn(const std::string& group, const Observation& observation) const {
  const auto unready = observation.unready.find(group);
  const auto ejected = std::ranges::count_if(evidence_.reports.latest().ejected, [&](const auto& entry) {
    return entry.second.group == group && entry.second.times >= kEjectionsForStandIn;
  });
  return static_cast<int>(ejected) + (unready == observation.unready.end() ? 0 : unready->second);
}

// A replica that does not serve is no capacity, so another is planned beside it, as far as the limits allow.
Fleet ServicePlanner::WithStandIns(const CostModel& model, const Observation& observation) const {
  Fleet fleet = papers_.fleet();
  const auto violation = [&] { return model.Evaluate(fleet, fleet, traffic(), 1s).violation; };
  for (auto& [candidate, replicas] : fleet.parts) {
    if (replicas == 0) continue;
    const int most =
        replicas + std::min(replicas, AilingIn(catalog().options[candidate].group.name, observation));
    while (replicas < most) {
      const double before = violation();
      ++replicas;
      if (violation() <= before) continue;
      --replicas;
      break;
    }
  }
  return fleet;
}

// A hold gives way to the cost limit, and to other services that need a part of its endpoints' concurrency.
Decision ServicePlanner::Hold(const SearchInput& input, const Observation& observation,
                              const Market& market) {
  const Ratings& ratings = input.ratings;
  Decision decision{.plan = plan_};
  Transition(input, plan_.groups, plan_.groups, observation, market).CutToLimit(decision.plan.groups);
  papers_.Override(config_.FleetOf(decision.plan.groups));
  for (PlannedEndpoint& endpoint : decision.plan.endpoints) {
    const auto granted = std::ranges::find_if(
        ratings.endpoints, [&](const Ratings::Endpoint& each) { return each.planned.name == endpoint.name; });
    const int most = granted == ratings.endpoints.end() ? 0 : granted->planned.max_instances;
    if (most > 0) endpoint.max_instances = std::min(endpoint.max_instances, most);
    endpoint.warm = std::min(endpoint.warm, most);
  }
  return decision;
}

Decision ServicePlanner::Recommend(const SearchInput& input, const Observation& observation, TimePoint now) {
  if (!observation.user_deployment) return {.plan = plan_};
  Plan paper{.groups = config_.GroupsOf(papers_.fleet(), input.ratings)};
  paper.endpoints = PlanEndpoints(input.ratings, paper.groups);

  Decision decision{
      .plan = {.groups =
                   Roll({TargetGroup(config_.service, *observation.user_deployment)}, observation.ready, 0)},
      .recommendation = adviser_.Advise(input, papers_.fleet(), paper, traffic(), observation, now)};
  // Coming from Manage, the endpoints stay until the target can take over.
  if (ReadyIn(observation.ready, decision.plan.groups.front()) == 0)
    decision.plan.endpoints = plan_.endpoints;
  return decision;
}

std::vector<PlannedEndpoint> ServicePlanner::PlanEndpoints(const Ratings& ratings,
                                                           const std::vector<Group>& serving) const {
  double capacity = 0;
  double lasting = 0;
  for (const Group& group : serving) {
    const auto pool = config_.pools.find(group.pool);
    const bool spot = pool != config_.pools.end() && pool->second.nodes && pool->second.nodes->spot;
    capacity += group.replicas * CapacityOf(group);
    lasting += spot ? 0 : group.replicas * CapacityOf(group);
  }
  return warm_pool_.Plan(config_.service, ratings, capacity, lasting);
}

// A serverless pool that is misspelt or deleted must not end a service that has nothing else.
void ServicePlanner::KeepLastEndpoints(std::vector<PlannedEndpoint>& endpoints) const {
  if (!endpoints.empty()) return;
  for (const PlannedEndpoint& endpoint : plan_.endpoints) {
    const Variant* variant = config_.service.FindVariant(endpoint.variant);
    const auto has_lost_its_pool = [&](const Endpoint& listed) {
      return listed.url == endpoint.url && listed.revision == variant->revision &&
             !config_.pools.contains(listed.pool);
    };
    if (variant != nullptr && std::ranges::any_of(variant->endpoints, has_lost_its_pool))
      endpoints.emplace_back(endpoint).warm = 0;
  }
}

std::vector<Group> ServicePlanner::Roll(std::vector<Group> target, const ReadyReplicas& ready,
                                        int unavailable) const {
  // Giving up the user's own pods early would make no room.
  if (plan_.FindTarget() != nullptr) unavailable = 0;
  return RollToward(
      std::move(target), plan_.groups, ready, [&](const Group& group) { return CapacityOf(group); },
      unavailable);
}

// Records the plan in the market, and gives it its bill. Returns the part of that which is for its replicas.
double ServicePlanner::Book(Plan& plan, const SearchInput& input, const Observation& observation,
                            Market& market, TimePoint now) {
  Plan admitted = plan;
  CutRefused(admitted.groups, observation);
  Claims claims = ClaimsOf(config_.service, admitted, config_.pools);
  const PoolBills bills = market.Bills(config_.key(), claims, config_.pools, observation.packed_nodes);
  market.Record(config_.key(), std::move(claims), observation.priority);
  node_bill_->Record(bills, config_, now);

  const double bill = node_bill_->With(bills, now);
  const double published = plan_.node_cost_per_hour;
  const bool shares =
      std::ranges::any_of(input.model.offers, [](const NodeOffer& offer) { return offer.others > 0; });
  const bool is_safe = bill <= published || 1.5 * bill < input.money_left;
  const bool stands = shares && is_safe && std::abs(bill - published) <= kBillTolerance * published &&
                      plan.groups == plan_.groups;
  plan.node_cost_per_hour = stands ? published : bill;
  plan.node_costs = plan_.node_costs;
  if (config_.service.limits.max_cost_per_hour != kUnlimited) {
    const double most = now < forgiven_until_ ? forgiven_above_ : kUnlimited;
    plan.node_costs.Record(std::min(plan.node_cost_per_hour, most), now);
    plan.node_costs.release = std::min<Seconds>(kOperatorAway + LongestRelease(config_), 1h);
  }
  return Sum(bills);
}

Symptoms ServicePlanner::Examine(const CostModel& model, const Observation& observation,
                                 const Observed& observed) const {
  const bool short_of_capacity =
      model.Evaluate(papers_.fleet(), papers_.fleet(), evidence_.demand[0], 1s).shortfall > 0;
  const auto is_too_dear = [&](const NodeOffer& offer) {
    return plan_.node_cost_per_hour + offer.price_per_hour > model.limits.max_cost_per_hour;
  };
  const GatewayReports& reports = evidence_.reports;
  int ailing = 0;
  for (const Group& group : plan_.groups) ailing += AilingIn(group.name, observation);
  return {.has_statistics = observation.statistics.has_value(),
          .observed = observed,
          .unreadable_secret = DescribeUnreadableSecret(config_.service, plan_, reports),
          .failing = DescribeFailing(plan_, reports),
          .ailing = ailing,
          .short_of_money = reports.latest().at_cost_limit ||
                            (short_of_capacity && std::ranges::any_of(model.offers, is_too_dear)),
          .short_of_capacity = short_of_capacity,
          .starting = ReadyPart(plan_.groups, observation.ready) != plan_.groups};
}

}  // namespace spillway
