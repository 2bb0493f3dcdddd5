#pragma once

#include <vector>

#include "planner/search/ratings.h"

namespace spillway {

// Decides how many function instances to keep warm for the next burst.
class WarmPool {
 public:
  // Notes one second's rate.
  void Add(double rate);

  // The endpoints for the plan, with their warm counts. Nodes can now take `capacity` rows a second, and
  // `lasting` of that is not on spot nodes.
  [[nodiscard]] std::vector<PlannedEndpoint> Plan(const InferenceService& service, const Ratings& ratings,
                                                  double capacity, double lasting) const;

 private:
  double peak_ = 0;  // The highest rate seen, fading over tuning::kPeakMemory.
};

}  // namespace spillway
