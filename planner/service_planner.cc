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
  const Brief before = std::exchange(brief_, {service, pools, BuildCatalog(service, pools, profiles)});
  edited_ = !before.service.variants.empty();
  lowered_ =
      lowered_ || (edited_ && service.limits.max_cost_per_hour < before.service.limits.max_cost_per_hour);
  shadows_.Translate([&](const Fleet& fleet) {
    std::vector<Group> groups;
    for (const auto& [candidate, replicas] : fleet.parts) {
      if (replicas > 0) groups.emplace_back(before.catalog.options[candidate].group).replicas = replicas;
    }
    return brief_.FleetOf(groups);
  });
  if (before.catalog.options.empty()) shadows_.Reset(brief_.FleetOf(plan_.groups));

  const std::vector<Option>& options = catalog().options;
  const Seconds startup =
      std::max<Seconds>(options.empty() ? 60s : std::ranges::min(options, {}, &Option::lead).lead, 8s);
  if (service.slo.latency != before.service.slo.latency ||
      std::abs(std::log2(startup / experience_.demand.startup())) > 0.5) {
    experience_.demand = Demand(startup, 0.6 * service.slo.latency);
    since_ = 0;  // The gateways still have the last hour.
  }
}

Seconds ServicePlanner::interval() const {
  return std::clamp<Seconds>(std::chrono::round<std::chrono::seconds>(experience_.demand.startup() / 20), 2s,
                             5s);
}

Decision ServicePlanner::Decide(const Observation& observation, Market& market, TimePoint now) {
  const std::optional<Statistics>& statistics = observation.statistics;
  if (statistics) experience_.history.Note(*statistics, plan_);
  experience_.history.SettleAccounts(observation.gateways, now);
  Pace(now);
  experience_.deliveries.Watch(catalog(), plan_.groups, observation.ready, now);
  experience_.stalls.Watch(catalog(), experience_.deliveries, plan_.groups, observation.ready, now);

  Question question(brief_, experience_, plan_, observation, market, now);
  const Fleet before = shadows_.fleet();
  if (!edited_ && now >= experience_.wary_until && !question.problem.Affords(before)) {
    experience_.wary_until = now + experience_.wariness;
    experience_.wariness = std::min<Seconds>(2 * experience_.wariness, 8h);
  }
  const bool has_news = statistics && statistics->end() > std::max(since_, statistics->first_second);
  if (has_news) {
    Learn(*statistics, question);
  } else {
    KeepFleet(question);
  }

  Market::Turn turn = market.TakeTurn();
  Confirm(question, market, before);
  if (!node_bill_) {
    const Claims claims = ClaimsOf(brief_.service, plan_, brief_.pools);
    node_bill_.emplace(plan_.node_cost_per_hour, market.Bills(brief_.key(), claims, brief_.pools, {}), brief_,
                       now);
  }
  const Mode mode = brief_.service.mode;
  const bool is_new = plan_.reason.empty();  // Then there is nothing to hold.
  Decision decision = [&] {
    if (mode == Mode::kRecommend) return Recommend(question, observation, now);
    if (mode == Mode::kHold && !is_new) return Hold(question, observation, market);
    return Manage(question, observation, market, has_news, now);
  }();
  const double cost_per_hour = Book(decision.plan, question, observation, market, now);
  turn.unlock();
  decision.plan.revision = mode == Mode::kHold && !is_new ? plan_.revision : catalog().revision;
  CarryOpenKinds(decision.plan, plan_, experience_.history.latest().access, observation.ready);

  Narrate(decision.plan, plan_,
          {.edited = std::exchange(edited_, false),
           .stalled = decision.stalled,
           .cost_per_hour = cost_per_hour,
           .capacity_before = CapacityOf(plan_),
           .capacity_after = CapacityOf(decision.plan),
           .traffic = experience_.demand.age() > 0s ? &traffic() : nullptr,
           .window = window()});
  plan_ = decision.plan;
  decision.observed = experience_.history.Summarize(now);
  const Symptoms symptoms = Examine(question.problem, observation, decision.observed);
  decision.outlook = Assess(brief_.service, catalog(), question.menu, symptoms);
  decision.unreadable_secret = symptoms.unreadable_secret;
  return decision;
}

Explanation ServicePlanner::Explain(const std::vector<ModelProfile>& profiles, const Observation& observation,
                                    const Market& market, TimePoint now) const {
  const auto pose = [&](const Brief& brief) {
    Question question(brief, experience_, plan_, observation, market, now);
    question.Require();
    return question;
  };
  Explanation explanation = spillway::Explain(brief_, profiles, pose, shadows_.fleet(), traffic());
  explanation.window = window();
  return explanation;
}

double ServicePlanner::CapacityOf(const Group& group) const {
  const History& history = experience_.history;
  if (!history.Knows(group) || !group.target.empty()) return 0;
  return Rate(group, brief_.service.slo.Usable(), history.CorrectionOf(group), 0s, history.MergeableAt(group))
      .capacity;
}

double ServicePlanner::CapacityOf(const Plan& plan) const {
  double capacity = 0;
  for (const Group& group : plan.groups) capacity += group.retiring ? 0 : group.replicas * CapacityOf(group);
  return capacity;
}

Seconds ServicePlanner::window() const {
  return std::min(experience_.demand.Window(shadows_.leader()), experience_.demand.age());
}

// Choosing the fleet.

// What nodes have cost under a higher limit counts only up to the new one. In full, it would stop them all.
void ServicePlanner::ForgiveExcess(TimePoint now) {
  const double left = std::max(0.0, brief_.service.limits.max_cost_per_hour - spending().LastHour(now));
  const double cost = plan_.node_costs.Sustained(plan_.node_cost_per_hour, now);
  if (cost <= left) return;
  for (NodeCosts::Step& step : plan_.node_costs.steps) step.per_hour *= left / cost;
  forgiven_above_ = plan_.node_cost_per_hour * left / cost;
  forgiven_until_ = now + kOperatorAway + LongestRelease(brief_);
}

void ServicePlanner::Pace(TimePoint now) {
  if (std::exchange(lowered_, false)) ForgiveExcess(now);
  const NodeCosts& costs = plan_.node_costs;
  const double usual = std::min(costs.Usual(now), plan_.node_cost_per_hour);
  if (costs.Sustained(usual, now) + spending().LastHour(now) >
      kNearlySpent * brief_.service.limits.max_cost_per_hour)
    experience_.paced_until = now + 1h;
}

// Runs the shadows through the new seconds, and leaves the objective's needs in the question.
void ServicePlanner::Learn(const Statistics& statistics, Question& question) {
  Problem& problem = question.problem;
  Demand& demand = experience_.demand;
  const Fleet running = shadows_.fleet();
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
    question.Require();
    // A short history is no grounds for giving up what takes long to get back.
    problem.required_on_nodes = std::max(demand.age() < demand.startup() ? problem.Capacity(running) : 0,
                                         kBoundHeadroom * experience_.history.bound_per_second());
    shadows_.Step(problem, demand, rates, TimePoint(Seconds(since_)));
  }
  // The past shows which window to trust, but the next move starts from the fleet that really runs.
  if (catching_up) {
    shadows_.Override(running);
    shadows_.Step(problem, demand, {}, TimePoint(Seconds(since_)));
  }
}

// Keeps the fleet, unless an edit has left it without some of its replicas or outside its limits.
void ServicePlanner::KeepFleet(const Question& question) {
  Problem problem = question.problem;
  const Fleet& fleet = shadows_.fleet();
  const int running = LastingReplicas(plan_.groups);
  Limits& limits = problem.limits;
  // Money that is only set aside for transfer is no reason to give up what runs.
  limits.max_cost_per_hour =
      std::clamp(problem.NodeBill(fleet), limits.max_cost_per_hour, question.money_left);
  const bool whole = fleet.replicas() > 0 || running == 0;
  if (whole && fleet.replicas() >= limits.min_replicas && fleet.replicas() <= limits.max_replicas &&
      problem.Affords(fleet))
    return;
  limits.min_replicas = std::clamp(running, limits.min_replicas, limits.max_replicas);
  const RateHistogram none;
  shadows_.Reset(BestFleet(problem, Shortlist(problem, none, none), fleet, none,
                           experience_.demand.Window(Demand::kWindows - 1)));
}

// The search took no turn at the market. If another service has had the room since, the change must wait.
void ServicePlanner::Confirm(Question& question, const Market& market, const Fleet& before) {
  const Fleet fleet = shadows_.fleet();
  const auto violation = [&] { return question.problem.Evaluate(fleet, before, traffic(), 1s).violation; };
  const double as_quoted = violation();
  question.Quote(market);
  if (violation() > as_quoted) shadows_.Override(before);
}

// Making the plan, in each mode.

Decision ServicePlanner::Manage(const Question& question, const Observation& observation,
                                const Market& market, bool has_learnt, TimePoint now) const {
  const ReadyReplicas& ready = observation.ready;
  const std::vector<Group> serving = ReadyPart(plan_.groups, ready);
  Decision decision{.plan = {.endpoints = PlanEndpoints(question.menu, serving)}};
  std::vector<Group>& groups = decision.plan.groups;
  std::vector<Spill>& endpoints = decision.plan.endpoints;
  if (std::ranges::all_of(serving, [](const Group& group) { return group.replicas == 0; }))
    KeepLastEndpoints(endpoints);
  // A pool deleted by mistake, or an edit that leaves nothing to run, must not end a service.
  if (catalog().options.empty() &&
      (catalog().endpoints.empty() || !catalog().Explain(Rejection::Cause::kPoolMissing).empty())) {
    groups = plan_.groups;
    return decision;
  }

  const std::vector<Group> target =
      brief_.GroupsOf(WithStandIns(question.problem, observation), question.menu);
  groups = Roll(target, ready, brief_.service.max_unavailable);
  const bool has_no_successor = target.empty() && std::ranges::none_of(endpoints, [&](const Spill& spill) {
                                  return std::ranges::count(plan_.endpoints, spill.name, &Spill::name) > 0;
                                });
  for (const Group& old : plan_.groups) {
    // Without statistics the target may be only what a stall or a lack of money had cut it to.
    const bool is_unsure =
        !has_learnt && old.retiring && std::ranges::count(target, old.name, &Group::name) == 0;
    if (is_unsure || (has_no_successor && !old.target.empty())) KeepRetiring(groups, old, old.replicas);
  }
  const Transition transition(question, plan_.groups, target, observation, market);
  decision.needs_room = !transition.MakeRoom(groups);
  transition.Ration(groups, node_bill_.value(), now);

  CutRefused(groups, observation);
  for (Group& group : groups) {
    if (group.retiring || !experience_.stalls.Stop(group, ready)) continue;
    group.replicas = 1;
    decision.stalled = true;
  }
  return decision;
}

int ServicePlanner::AilingIn(const std::string& group, const Observation& observation) const {
  const auto unready = observation.unready.find(group);
  const auto ejected = std::ranges::count_if(experience_.history.latest().ejected, [&](const auto& entry) {
    return entry.second.group == group && entry.second.times >= kEjectionsForStandIn;
  });
  return static_cast<int>(ejected) + (unready == observation.unready.end() ? 0 : unready->second);
}

// A replica that does not serve is no capacity, so another is planned beside it, as far as the limits allow.
Fleet ServicePlanner::WithStandIns(const Problem& problem, const Observation& observation) const {
  Fleet fleet = shadows_.fleet();
  const auto violation = [&] { return problem.Evaluate(fleet, fleet, traffic(), 1s).violation; };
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
Decision ServicePlanner::Hold(const Question& question, const Observation& observation,
                              const Market& market) {
  const Menu& menu = question.menu;
  Decision decision{.plan = plan_};
  Transition(question, plan_.groups, plan_.groups, observation, market).CutToLimit(decision.plan.groups);
  shadows_.Override(brief_.FleetOf(decision.plan.groups));
  for (Spill& spill : decision.plan.endpoints) {
    const auto granted = std::ranges::find_if(
        menu.endpoints, [&](const Menu::Endpoint& each) { return each.spill.name == spill.name; });
    const int most = granted == menu.endpoints.end() ? 0 : granted->spill.max_instances;
    if (most > 0) spill.max_instances = std::min(spill.max_instances, most);
    spill.warm = std::min(spill.warm, most);
  }
  return decision;
}

Decision ServicePlanner::Recommend(const Question& question, const Observation& observation, TimePoint now) {
  if (!observation.target) return {.plan = plan_};
  Plan paper{.groups = brief_.GroupsOf(shadows_.fleet(), question.menu)};
  paper.endpoints = PlanEndpoints(question.menu, paper.groups);

  Decision decision{
      .plan = {.groups = Roll({TargetGroup(brief_.service, *observation.target)}, observation.ready, 0)},
      .recommendation = adviser_.Advise(question, shadows_.fleet(), paper, traffic(), observation, now)};
  // Coming from Manage, the endpoints stay until the target can take over.
  if (ReadyIn(observation.ready, decision.plan.groups.front()) == 0)
    decision.plan.endpoints = plan_.endpoints;
  return decision;
}

std::vector<Spill> ServicePlanner::PlanEndpoints(const Menu& menu, const std::vector<Group>& serving) const {
  double capacity = 0;
  double lasting = 0;
  for (const Group& group : serving) {
    const auto pool = brief_.pools.find(group.pool);
    const bool spot = pool != brief_.pools.end() && pool->second.nodes && pool->second.nodes->spot;
    capacity += group.replicas * CapacityOf(group);
    lasting += spot ? 0 : group.replicas * CapacityOf(group);
  }
  return warm_pool_.Plan(brief_.service, menu, capacity, lasting);
}

// A serverless pool that is misspelt or deleted must not end a service that has nothing else.
void ServicePlanner::KeepLastEndpoints(std::vector<Spill>& endpoints) const {
  if (!endpoints.empty()) return;
  for (const Spill& spill : plan_.endpoints) {
    const Variant* variant = brief_.service.FindVariant(spill.variant);
    const auto has_lost_its_pool = [&](const Endpoint& listed) {
      return listed.url == spill.url && listed.revision == variant->revision &&
             !brief_.pools.contains(listed.pool);
    };
    if (variant != nullptr && std::ranges::any_of(variant->endpoints, has_lost_its_pool))
      endpoints.emplace_back(spill).warm = 0;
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
double ServicePlanner::Book(Plan& plan, const Question& question, const Observation& observation,
                            Market& market, TimePoint now) {
  Plan admitted = plan;
  CutRefused(admitted.groups, observation);
  Claims claims = ClaimsOf(brief_.service, admitted, brief_.pools);
  const PoolBills bills = market.Bills(brief_.key(), claims, brief_.pools, observation.packed_nodes);
  market.Record(brief_.key(), std::move(claims), observation.priority);
  node_bill_->Record(bills, brief_, now);

  const double bill = node_bill_->With(bills, now);
  const double published = plan_.node_cost_per_hour;
  const bool shares =
      std::ranges::any_of(question.problem.offers, [](const Offer& offer) { return offer.others > 0; });
  const bool is_safe = bill <= published || 1.5 * bill < question.money_left;
  const bool stands = shares && is_safe && std::abs(bill - published) <= kBillTolerance * published &&
                      plan.groups == plan_.groups;
  plan.node_cost_per_hour = stands ? published : bill;
  plan.node_costs = plan_.node_costs;
  if (brief_.service.limits.max_cost_per_hour != kUnlimited) {
    const double most = now < forgiven_until_ ? forgiven_above_ : kUnlimited;
    plan.node_costs.Record(std::min(plan.node_cost_per_hour, most), now);
    plan.node_costs.release = std::min<Seconds>(kOperatorAway + LongestRelease(brief_), 1h);
  }
  return Sum(bills);
}

Symptoms ServicePlanner::Examine(const Problem& problem, const Observation& observation,
                                 const Observed& observed) const {
  const bool short_of_capacity =
      problem.Evaluate(shadows_.fleet(), shadows_.fleet(), experience_.demand[0], 1s).shortfall > 0;
  const auto is_too_dear = [&](const Offer& offer) {
    return plan_.node_cost_per_hour + offer.price_per_hour > problem.limits.max_cost_per_hour;
  };
  const History& history = experience_.history;
  int ailing = 0;
  for (const Group& group : plan_.groups) ailing += AilingIn(group.name, observation);
  return {.has_statistics = observation.statistics.has_value(),
          .observed = observed,
          .unreadable_secret = DescribeUnreadableSecret(brief_.service, plan_, history),
          .failing = DescribeFailing(plan_, history),
          .ailing = ailing,
          .short_of_money = history.latest().at_cost_limit ||
                            (short_of_capacity && std::ranges::any_of(problem.offers, is_too_dear)),
          .short_of_capacity = short_of_capacity,
          .starting = ReadyPart(plan_.groups, observation.ready) != plan_.groups};
}

}  // namespace spillway
