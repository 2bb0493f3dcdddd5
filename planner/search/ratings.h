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
    double rows_per_request = 1;
    std::optional<int> ceiling;  // See Correction::ceiling.
    bool usable = false;
    bool needs_warming = false;  // Whether a request that starts an instance is late.

    // The instances that a burst can use in time.
    [[nodiscard]] int InstancesInTime() const;
    // Rows a second, with those instances and the rate that it may have.
    [[nodiscard]] double Capacity() const;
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
