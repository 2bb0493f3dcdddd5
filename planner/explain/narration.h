#pragma once

// What the planner says about its decisions.

#include <optional>
#include <string>

#include "planner/rollout/rollout.h"
#include "planner/search/ratings.h"

namespace spillway {

// What a change of plan rests on.
struct Grounds {
  bool edited = false;       // Whether the spec, a pool or a profile has changed.
  bool stalled = false;      // See Step::stalled.
  double cost_per_hour = 0;  // The hourly cost of the new plan's own replicas.
  double capacity_before = 0;
  double capacity_after = 0;
  const RateHistogram* traffic = nullptr;  // Null if none has been seen.
  Seconds window{};
  const Forecast* forecast = nullptr;  // Set if the fleet was chosen for it, and not for `traffic`.
};

// Sets the reason and message of `next` to explain its change from `before`. If the replicas that it aims for
// are unchanged, it keeps those of `before`.
void Narrate(Plan& next, const Plan& before, const Grounds& grounds);

// Which revisions `plan` is replacing with which, such as "revision 8 of int8 in place of 7". Empty if none.
std::string DescribeRollout(const Plan& plan, const Plan& before);

// A sentence on a Secret that the gateways cannot read. Empty if they can read all.
std::string DescribeUnreadableSecret(const InferenceService& service, const Plan& plan,
                                     const GatewayReports& reports);
// A sentence on the back end that fails most. Empty if none fails.
std::string DescribeFailing(const Plan& plan, const GatewayReports& reports);

// Whether the objective is being kept, in the form of a condition.
struct SloFinding {
  std::optional<bool> meeting;
  std::string reason;
  std::string message;
};

// What may be keeping a service from its objective.
struct Symptoms {
  bool has_statistics = false;
  Observed observed;
  double allowance_left = 1;      // See MissAllowance::Left.
  std::string unreadable_secret;  // From DescribeUnreadableSecret.
  std::string failing;            // From DescribeFailing.
  int ailing = 0;                 // Replicas that are not Ready or are ejected.
  bool short_of_money = false;
  bool short_of_capacity = false;  // True if capacity is short even once the whole plan is Ready.
  bool starting = false;           // Whether some planned replicas are not Ready.
};

// Returns whether the service keeps its objective and, if not, the likeliest cause.
SloFinding Assess(const InferenceService& service, const Catalog& catalog, const Ratings& ratings,
                  const Symptoms& symptoms);

// Such as "250ms", or "250ms for a first token and 31ms for each later one".
std::string DescribeTiming(const Timing& timing);

}  // namespace spillway
