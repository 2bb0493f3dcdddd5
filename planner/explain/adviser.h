#pragma once

#include "planner/search/search_input.h"

namespace spillway {

// What Spillway would have run in place of the user's own Deployment. Amounts are in dollars.
struct Recommendation {
  std::string summary;
  double cost_per_hour = 0;
  double target_cost_per_hour = 0;

  // Sums over all the time for which there were statistics.
  Seconds watched{};
  double cost = 0;
  double target_cost = 0;
};

// Bills a plan that runs only on paper, beside the user's own pods.
class Adviser {
 public:
  explicit Adviser(Recommendation so_far = {}) : so_far_(std::move(so_far)) {}

  // `paper` is `fleet` with its endpoints, chosen for `traffic`. `observation` must have the user's
  // Deployment.
  const Recommendation& Advise(const SearchInput& input, const Fleet& fleet, const Plan& paper,
                               const RateHistogram& traffic, const Observation& observation, TimePoint now);

 private:
  Recommendation so_far_;
  std::optional<TimePoint> billed_until_;
  double started_ = 0;  // The capacity that would be Ready by now.
  TimePoint ordered_;   // When more was first planned. The first fleet counts as running already.
};

}  // namespace spillway
