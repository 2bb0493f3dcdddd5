#include "planner/search/fleet_chooser.h"

#include <algorithm>
#include <cmath>

#include "planner/search/search.h"
#include "planner/tuning.h"

namespace spillway {

void FleetChooser::Configure(const ServiceConfig& before, const ServiceConfig& after, const Plan& running,
                             Demand& demand) {
  papers_.Translate([&](const Fleet& fleet) {
    std::vector<Group> groups;
    for (const auto& [candidate, replicas] : fleet.parts) {
      if (replicas > 0) groups.emplace_back(before.catalog.options[candidate].group).replicas = replicas;
    }
    return after.FleetOf(groups);
  });
  if (before.catalog.options.empty()) papers_.Reset(after.FleetOf(running.groups));

  const std::vector<Option>& options = after.catalog.options;
  const Seconds startup = std::max(
      options.empty() ? tuning::kStartupWithoutNodes : std::ranges::min(options, {}, &Option::lead).lead,
      tuning::kLeastStartup);
  if (after.service.slo.latency != before.service.slo.latency ||
      std::abs(std::log2(startup / demand.startup())) > tuning::kStartupChangeHeeded) {
    demand = Demand(startup);
    since_ = 0;  // Read the gateways' last hour again.
  }
}

bool FleetChooser::Follow(const Statistics& statistics, Demand& demand, double bound_rate,
                          SearchInput& input) {
  if (statistics.end() <= std::max(since_, statistics.first_second)) return false;
  CostModel& model = input.model;
  const Fleet running = fleet();
  input.PriceMisses(running);
  // The windows differ only in what they expect to spill, and know nothing of a schedule.
  follows_forecast_ = model.endpoints.empty() || input.forecast.is_announced;
  since_ = std::max(since_, statistics.first_second);
  const auto step = std::max(2 * static_cast<size_t>(DecisionInterval(demand).count()),
                             static_cast<size_t>(statistics.end() - since_) / tuning::kMostCatchUpSteps);
  const bool catching_up = statistics.end() - since_ > 2 * demand.startup().count();
  while (since_ < statistics.end()) {
    std::vector<double> rates;
    for (; since_ < statistics.end() && rates.size() < step; ++since_) {
      rates.push_back(demand.Add(statistics.seconds[since_ - statistics.first_second].rows));
      warm_pool_.Add(rates.back());
    }
    demand.Total();
    // A short history is no grounds for giving up what takes long to get back.
    const bool is_young = demand.age() < tuning::kStartupsUntilTrusted * demand.startup();
    model.required_on_nodes =
        std::max(is_young ? model.Capacity(running) : 0, tuning::kBoundHeadroom * bound_rate);
    if (!follows_forecast_) papers_.Step(model, demand, rates, TimePoint(Seconds(since_)));
  }
  if (follows_forecast_) {
    papers_.StepTogether(model, demand, input.forecast.meanwhile, TimePoint(Seconds(since_)));
    return true;
  }
  // Replaying the past shows which window to trust, but the next move starts from the fleet that really runs.
  if (catching_up) {
    papers_.Override(running);
    papers_.Step(model, demand, {}, TimePoint(Seconds(since_)));
  }
  return true;
}

void FleetChooser::Keep(const SearchInput& input, int running, const Demand& demand) {
  CostModel model = input.model;
  Limits& limits = model.limits;
  // Money that is only set aside for transfer is no reason to give up what runs.
  limits.max_cost_per_hour = std::clamp(model.NodeBill(fleet()), limits.max_cost_per_hour, input.money_left);
  const int replicas = fleet().replicas();
  const bool is_whole = replicas > 0 || running == 0;
  if (is_whole && replicas >= limits.min_replicas && replicas <= limits.max_replicas &&
      model.Affords(fleet()))
    return;
  limits.min_replicas = std::clamp(running, limits.min_replicas, limits.max_replicas);
  const RateHistogram none;
  papers_.Reset(
      BestFleet(model, Shortlist(model, none, none), fleet(), none, demand.Window(Demand::kWindows - 1)));
}

void FleetChooser::Confirm(SearchInput& input, const Market& market, const Fleet& before,
                           const Demand& demand) {
  const auto violation = [&] {
    return input.model.Evaluate(fleet(), before, demand[window()], 1s).violation;
  };
  const double as_quoted = violation();
  input.Quote(market);
  if (violation() > as_quoted) papers_.Override(before);
}

Seconds DecisionInterval(const Demand& demand) {
  return std::clamp<Seconds>(
      std::chrono::round<std::chrono::seconds>(demand.startup() / tuning::kDecisionsPerStartup),
      tuning::kShortestInterval, tuning::kLongestInterval);
}

}  // namespace spillway
