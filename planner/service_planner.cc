#include "planner/service_planner.h"

#include <algorithm>
#include <cassert>
#include <utility>

#include "planner/market/claims.h"
#include "planner/rollout/access.h"
#include "planner/rollout/canary_review.h"
#include "planner/tuning.h"

namespace spillway {
namespace {

// What must hold of every plan that the planner makes.
void CheckInvariants(const Plan& plan) {
  assert(plan.node_cost_per_hour >= 0);
  for (const Group& group : plan.groups) {
    assert(group.replicas >= 0 && group.batch_size >= 1);
    assert(plan.FindGroup(group.name) == &group);  // No name is used twice.
    assert(!group.retiring || group.share == 0);
  }
  for (const PlannedEndpoint& endpoint : plan.endpoints)
    assert(endpoint.warm >= 0 && endpoint.max_instances >= 0);
}

// The spec's bounds take over from those of the `running` plan once something in `next` that meets them can
// answer.
std::optional<AccuracyBounds> BoundsInForce(const AccuracyBounds& declared, const Plan& next,
                                            const Plan& running, const ReadyReplicas& ready) {
  const auto meets = [&](const Backend& backend) {
    return backend.side != Side::kNew && declared.AreMetBy(backend.accuracy);
  };
  const auto serves = [&](const Group& group) { return meets(group) && ReadyIn(ready, group) > 0; };
  const bool are_met =
      std::ranges::any_of(next.ServingGroups(), serves) || std::ranges::any_of(next.endpoints, meets);
  return are_met || running.reason.empty() ? declared : running.accuracy;
}

// Requests wait for a first replica until its start would be taken to have failed.
Seconds WakeTimeOf(const Catalog& catalog) {
  const Seconds lead =
      std::max(std::ranges::max(catalog.options, {}, &Option::lead).lead, tuning::kLeastLead);
  return std::chrono::ceil<std::chrono::seconds>(std::min<Seconds>(tuning::kLeadsUntilFailed * lead, 1h));
}

}  // namespace

void ServicePlanner::Configure(const InferenceService& service, const CapacityPools& pools,
                               const std::vector<ModelProfile>& profiles) {
  edited_ = !config_.service.variants.empty();
  if (edited_ && service.limits.max_cost_per_hour < config_.service.limits.max_cost_per_hour)
    ledger_.NoteLoweredLimit();
  Adopt({service, pools, BuildCatalog(service, pools, profiles)});
}

// Plans with `config` from now on, or with the old revision's catalog in place of its own after a rollback.
void ServicePlanner::Adopt(ServiceConfig config) {
  set_aside_.reset();
  if (plan_.canary && plan_.canary->is_rolled_back()) {
    set_aside_ = std::move(config.catalog);
    config.catalog = OldCatalog(config.service, config.pools, *set_aside_, plan_);
  }
  const ServiceConfig before = std::exchange(config_, std::move(config));
  chooser_.Configure(before, config_, plan_, evidence_.demand);
}

void ServicePlanner::ReviewCanary(const Observation& observation, TimePoint now) {
  const Catalog& declared = set_aside_ ? *set_aside_ : config_.catalog;
  CanaryReview{.service = config_.service,
               .declared = declared,
               .observation = observation,
               .is_quiet = evidence_.IsIdleFor(tuning::kQuietTime, now).value_or(true),
               .now = now}
      .Apply(plan_);
  if (set_aside_.has_value() != (plan_.canary && plan_.canary->is_rolled_back()))
    Adopt({config_.service, config_.pools, declared});
}

Decision ServicePlanner::Decide(const Observation& observation, Market& market, TimePoint now) {
  assert(!config_.service.variants.empty());

  // Forecast.
  evidence_.Note(observation, config_.service, catalog(), plan_, now);
  if (ledger_.Review(plan_, config_, spending(), now)) evidence_.paced_until = now + 1h;

  // A new service has nothing to hold.
  const Mode mode =
      config_.service.mode == Mode::kHold && plan_.reason.empty() ? Mode::kManage : config_.service.mode;
  // The review of a canary changes the running plan, which the explanation needs as it was.
  std::optional<Plan> unreviewed;
  if (mode != Mode::kHold && (plan_.canary || plan_.revision != catalog().revision)) {
    unreviewed = plan_;
    ReviewCanary(observation, now);
  }

  // Search. Services do this side by side, and then take turns at the market.
  SearchInput input(config_, evidence_, plan_, observation, market, now);
  const Fleet before = chooser_.fleet();
  const bool is_informed = Search(input, observation, now);
  Market::Turn turn = market.TakeTurn();
  chooser_.Confirm(input, market, before, evidence_.demand);

  // Rollout.
  const NextStep next{.running = plan_,
                      .input = input,
                      .evidence = evidence_,
                      .observation = observation,
                      .warm_pool = chooser_.warm_pool(),
                      .node_bill = ledger_.Bill(plan_, config_, market, now),
                      .market = market,
                      .now = now};
  const auto step = [&] {
    if (mode == Mode::kManage) return next.Manage(chooser_.fleet(), is_informed);
    return mode == Mode::kHold ? next.Hold() : next.Recommend();
  };
  Decision decision{step()};
  const double cost_per_hour = ledger_.Book(decision.plan, plan_, input, observation, market, now);
  turn.unlock();
  if (mode == Mode::kHold) chooser_.Override(config_.FleetOf(decision.plan.groups));
  decision.plan.revision = decision.plan.canary || (mode == Mode::kHold && observation.lost.empty())
                               ? plan_.revision
                               : catalog().revision;
  decision.plan.wake_time = input.may_sleep && mode == Mode::kManage ? WakeTimeOf(catalog()) : 0s;
  decision.plan.dispatchers =
      dispatcher_count_.Decide(config_.service.slo, plan_.dispatchers, observation.statistics, now);
  decision.plan.accuracy = BoundsInForce(config_.service.accuracy, decision.plan, plan_, observation.ready);
  decision.plan.tokens =
      config_.service.slo.CountsTokens() ? std::optional(evidence_.reports.tokens()) : std::nullopt;
  CarryOpenKinds(decision.plan, plan_, evidence_.reports.latest().access, observation.ready);

  // Explain.
  if (mode == Mode::kRecommend && observation.user_deployment) {
    decision.recommendation =
        adviser_.Advise(input, chooser_.fleet(), next.OnPaper(chooser_.fleet()), traffic(), observation, now);
  }
  Describe(decision, unreviewed ? *unreviewed : plan_, input, observation, cost_per_hour, now);

  CheckInvariants(decision.plan);
  plan_ = decision.plan;
  return decision;
}

Explanation ServicePlanner::Explain(const std::vector<ModelProfile>& profiles, const Observation& observation,
                                    const Market& market, TimePoint now) const {
  const auto input_for = [&](const ServiceConfig& config) {
    SearchInput input(config, evidence_, plan_, observation, market, now);
    input.PriceMisses(config.FleetOf(plan_.groups));
    return input;
  };
  Explanation explanation = spillway::Explain(config_, profiles, input_for, chooser_.fleet(), traffic());
  explanation.window = window();
  explanation.is_for_forecast = chooser_.follows_forecast();
  return explanation;
}

// Returns whether there was new traffic to search for.
bool ServicePlanner::Search(SearchInput& input, const Observation& observation, TimePoint now) {
  // If nothing was edited, a fleet that has become too dear has lost a neighbour that shared its nodes.
  if (!edited_ && !input.model.Affords(chooser_.fleet()))
    evidence_.planning_alone.FailOnce(now, tuning::kPlanAlone);
  const bool is_informed =
      observation.statistics &&
      chooser_.Follow(*observation.statistics, evidence_.demand, evidence_.reports.bound_per_second(), input);
  if (!is_informed) chooser_.Keep(input, LastingReplicas(plan_.groups), evidence_.demand);
  return is_informed;
}

void ServicePlanner::Describe(Decision& decision, const Plan& before, const SearchInput& input,
                              const Observation& observation, double cost_per_hour, TimePoint now) {
  const Objective& slo = config_.service.slo;
  Narrate(decision.plan, before,
          {.edited = std::exchange(edited_, false),
           .stalled = decision.stalled,
           .cost_per_hour = cost_per_hour,
           .capacity_before = evidence_.CapacityOf(before, slo),
           .capacity_after = evidence_.CapacityOf(decision.plan, slo),
           .traffic = evidence_.demand.age() > 0s ? &traffic() : nullptr,
           .window = window(),
           .forecast = chooser_.follows_forecast() ? &input.forecast : nullptr});
  decision.observed = evidence_.reports.Summarize(now);
  decision.observed.node_cost_per_hour =
      observation.node_cost_per_hour.value_or(decision.plan.node_cost_per_hour);
  if (observation.statistics) decision.prospect = evidence_.outlook.Describe();
  const Symptoms symptoms = Examine(input.model, observation, decision);
  decision.slo_finding = Assess(config_.service, catalog(), input.ratings, symptoms);
  decision.is_asleep = input.model.limits.max_replicas == 0;
  decision.unreadable_secret = symptoms.unreadable_secret;
}

Symptoms ServicePlanner::Examine(const CostModel& model, const Observation& observation,
                                 const Decision& decision) const {
  const Plan& plan = decision.plan;
  const Fleet& fleet = chooser_.fleet();
  const bool short_of_capacity = model.Evaluate(fleet, fleet, evidence_.demand[0], 1s).shortfall > 0;
  const auto is_too_dear = [&](const NodeOffer& offer) {
    return plan.node_cost_per_hour + offer.price_per_hour > model.limits.max_cost_per_hour;
  };
  const GatewayReports& reports = evidence_.reports;
  const std::vector<Group> groups = plan.ServingGroups();
  int ailing = 0;
  for (const Group& group : groups) ailing += evidence_.AilingIn(group.name, observation);
  return {.has_statistics = observation.statistics.has_value(),
          .observed = decision.observed,
          .allowance_left = evidence_.outlook.allowance().Left(),
          .unreadable_secret = DescribeUnreadableSecret(config_.service, plan, reports),
          .failing = DescribeFailing(plan, reports),
          .ailing = ailing,
          .short_of_money = reports.latest().at_cost_limit ||
                            (short_of_capacity && std::ranges::any_of(model.offers, is_too_dear)),
          .short_of_capacity = short_of_capacity,
          .starting = ReadyPart(groups, observation.ready) != groups};
}

const RateHistogram& ServicePlanner::traffic() const {
  return chooser_.follows_forecast() ? evidence_.outlook.forecast().ahead
                                     : evidence_.demand[chooser_.window()];
}

Seconds ServicePlanner::window() const {
  return std::min(evidence_.demand.Window(chooser_.window()), evidence_.demand.age());
}

}  // namespace spillway
