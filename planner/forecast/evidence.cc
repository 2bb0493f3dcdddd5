#include "planner/forecast/evidence.h"

#include <algorithm>

#include "planner/search/rating.h"
#include "planner/tuning.h"

namespace spillway {

void Evidence::Note(const Observation& observation, const InferenceService& service, const Catalog& catalog,
                    const Plan& running, TimePoint now) {
  if (observation.statistics) reports.Note(*observation.statistics, running);
  reports.SettleAccounts(observation.gateways, now);
  deliveries.Watch(catalog, running.groups, observation.ready, now);
  stalls.Watch(catalog, deliveries, running.groups, observation.ready, now);
  if (!observation.statistics) return;
  const Grain grain{
      .slo = service.slo, .rows_per_request = reports.rows_per_request(), .tokens = reports.tokens()};
  demand.EvenOver(grain.EvenedOver());
  const Forecaster::Terms terms{grain, LeadOf(catalog, running)};
  outlook.Update(
      *observation.statistics,
      {terms, service.schedule, observation.node_cost_per_hour.value_or(running.node_cost_per_hour)}, now);
}

Seconds Evidence::LeadOf(const Catalog& catalog, const Plan& running) const {
  Seconds lead{};
  for (const Group& group : running.groups) {
    if (const Option* option = catalog.Find(group.name)) lead = std::max(lead, deliveries.LeadOf(*option));
  }
  if (lead == 0s && !catalog.options.empty())
    lead = deliveries.LeadOf(*std::ranges::min_element(catalog.options, {}, &Option::lead));
  if (catalog.options.empty()) lead = tuning::kStartupWithoutNodes;
  return (lead * tuning::kLeadMargin) + tuning::kLongestInterval;
}

std::optional<bool> Evidence::IsIdleFor(Seconds time, TimePoint now) const {
  if (now - reports.last_request() < time) return false;
  // Gateways remember only an hour, and only since they started.
  std::optional<bool> is_idle = true;
  for (int64_t minute = MinuteOf(now - time) + 1; minute < std::min(MinuteOf(now), reports.first_minute());
       ++minute) {
    const std::optional<Minute> traffic = outlook.history().At(minute);
    if (!traffic) is_idle.reset();
    if (traffic && traffic->mean > 0) return false;
  }
  return is_idle;
}

int Evidence::AilingIn(const std::string& group, const Observation& observation) const {
  const auto unready = observation.unready.find(group);
  const auto ejected = std::ranges::count_if(reports.latest().ejected, [&](const auto& entry) {
    return entry.second.group == group && entry.second.times >= tuning::kEjectionsForStandIn;
  });
  return static_cast<int>(ejected) + (unready == observation.unready.end() ? 0 : unready->second);
}

double Evidence::CapacityOf(const Group& group, const Objective& slo) const {
  if (!reports.Knows(group)) return 0;
  return Rate(group, slo, reports.MeasuredAt(group)).capacity;
}

double Evidence::CapacityOf(const Plan& plan, const Objective& slo) const {
  double capacity = 0;
  for (const Group& group : plan.groups)
    capacity += group.IsExtra() ? 0 : group.replicas * CapacityOf(group, slo);
  return capacity;
}

}  // namespace spillway
