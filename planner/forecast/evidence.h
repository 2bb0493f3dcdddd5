#pragma once

#include "planner/forecast/demand.h"
#include "planner/forecast/gateway_reports.h"
#include "planner/forecast/outlook.h"
#include "planner/forecast/stalls.h"
#include "planner/observation.h"

namespace spillway {

// What all observations so far have shown, and so what the next plan should expect.
struct Evidence {
  // Takes in all of `observation` but its demand. `running` is the plan until now.
  void Note(const Observation& observation, const InferenceService& service, const Catalog& catalog,
            const Plan& running, TimePoint now);

  // The time from a decision to a Ready replica of the kinds that are `running`, or else of the quickest
  // kind.
  [[nodiscard]] Seconds LeadOf(const Catalog& catalog, const Plan& running) const;

  // Whether no request is known to have come or waited in the last `time`.
  // Absent if none is known of, but nobody was watching for a part of that time.
  [[nodiscard]] std::optional<bool> IsIdleFor(Seconds time, TimePoint now) const;

  // The replicas of `group` that do not serve, and are unlikely to be back soon.
  [[nodiscard]] int AilingIn(const std::string& group, const Observation& observation) const;
  // The rows a second that one replica of `group` can take within `slo`. Zero if its speed is unknown.
  [[nodiscard]] double CapacityOf(const Group& group, const Objective& slo) const;
  // The rows a second that all replicas of `plan` can take within `slo`, leaving out those that are retiring.
  [[nodiscard]] double CapacityOf(const Plan& plan, const Objective& slo) const;

  GatewayReports reports;
  Outlook outlook;
  Demand demand{1s};
  Deliveries deliveries;
  Stalls stalls;
  // While this backoff is waiting, the service plans as if no other service shared its nodes.
  Backoff planning_alone;
  // Until this time, a service that has used up its cost limit plans only what it could keep for an hour.
  TimePoint paced_until;
};

}  // namespace spillway
