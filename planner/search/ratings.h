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
    std::optional<int> ceiling;  // See Correction::ceiling.
    bool usable = false;

    // Rows a second, with all the instances that it may have.
    [[nodiscard]] double Capacity() const {
      return std::min(planned.max_instances, ceiling.value_or(planned.max_instances)) * rating.capacity;
    }
  };

  // Rates every back end of `catalog`. Only those that are in time are usable or, if none is, the least late.
  Ratings(const InferenceService& service, const Catalog& catalog, const GatewayReports& reports);

  // Whether any back end is in time.
  [[nodiscard]] bool reachable() const { return quickest_ <= usable_; }
  // The p99 of the quickest back end that is accurate enough, with no queue before it.
  [[nodiscard]] Seconds quickest() const { return quickest_; }

  std::vector<Rating> options;        // One for each of the catalog's options, in its order.
  std::vector<Candidate> candidates;  // The same options, as the search takes them.
  std::vector<Endpoint> endpoints;    // Cheapest first.

 private:
  Seconds usable_;  // See Objective::Usable.
  Seconds quickest_{kUnlimited};
};

}  // namespace spillway
