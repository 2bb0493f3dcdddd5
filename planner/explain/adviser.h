#pragma once

#include "planner/search/search_input.h"

namespace spillway {

// What Spillway would have run in place of the user's own Deployment. Amounts are in dollars.
struct Recommendation {
  std::string summary;
  double cost_per_hour = 0;         // The hourly cost of the plan that Spillway would run.
  double target_cost_per_hour = 0;  // The hourly cost of the user's own Deployment.

  // Sums over all the time for which there were statistics.
  Seconds watched{};
  double cost = 0;
  double target_cost = 0;
};

// Estimates, in Recommend mode, what Spillway's plan would cost, beside what the user's own pods cost.
class Adviser {
 public:
  explicit Adviser(Recommendation so_far = {}) : so_far_(std::move(so_far)) {}

  // Brings the recommendation up to date. `paper` is the plan for `fleet`, with its endpoints, chosen for
  // `traffic`. `observation` must have the user's Deployment.
  const Recommendation& Advise(const SearchInput& input, const Fleet& fleet, const Plan& paper,
                               const RateHistogram& traffic, const Observation& observation, TimePoint now);

 private:
  Recommendation so_far_;
  std::optional<TimePoint> billed_until_;
  double started_ = 0;  // The capacity that would be Ready by now.
  TimePoint ordered_;   // When more capacity was first planned. The first fleet counts as running already.
};

}  // namespace spillway
