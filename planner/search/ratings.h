#pragma once

#include <vector>

#include "planner/catalog.h"
#include "planner/forecast/gateway_reports.h"
#include "planner/search/cost_model.h"
#include "planner/search/rating.h"

namespace spillway {

// What each back end of a catalog can do within the objective, by its profile and by what traffic has shown.
class Ratings {
 public:
  struct Endpoint {
    PlannedEndpoint planned;
    Rating rating;
    double price_per_row = 0;
    double tokens_per_row = 0;
    std::optional<int> ceiling;  // See Correction::ceiling.
    bool usable = false;

    // Rows a second, with all the instances and the rate that it may have.
    [[nodiscard]] double Capacity() const {
      const double by_instances =
          std::min(planned.max_instances, ceiling.value_or(planned.max_instances)) * rating.capacity;
      if (!planned.api) return by_instances;
      return std::min({by_instances, planned.api->requests_per_minute / 60,
                       planned.api->tokens_per_minute / 60 / tokens_per_row});
    }
  };

  // Rates every back end of `catalog`. Only those that are in time are usable or, if none is, the least late.
  Ratings(const InferenceService& service, const Catalog& catalog, const GatewayReports& reports);

  // Whether any back end is in time.
  [[nodiscard]] bool reachable() const { return quickest_ <= usable_; }
  // What the quickest back end that is accurate enough needs with no queue before it. See Rating::Needs.
  [[nodiscard]] Seconds quickest() const { return quickest_; }
  [[nodiscard]] const Timing& quickest_timing() const { return quickest_timing_; }

  std::vector<Rating> options;        // One for each of the catalog's options, in its order.
  std::vector<Candidate> candidates;  // The same options, as the search takes them.
  std::vector<Endpoint> endpoints;    // Cheapest first.

 private:
  Seconds usable_;  // See Objective::Usable.
  Seconds quickest_{kUnlimited};
  Timing quickest_timing_;
};

}  // namespace spillway
