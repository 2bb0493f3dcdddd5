#pragma once

#include <vector>

#include "planner/search/ratings.h"

namespace spillway {

// Decides how many function instances to keep warm for the next burst.
class WarmPool {
 public:
  // Notes one second's rate.
  void Add(double rate);

  // What the warm instances stand beside. Rates are in rows a second.
  struct Setting {
    double capacity = 0;  // Of the Ready replicas.
    double lasting = 0;   // The part of `capacity` that is not on spot nodes.
    double foreseen = 0;  // The rate of a surge that the forecast expects.
    double pressure = 0;  // See MissAllowance::Pressure.
  };

  // The endpoints for the plan, with their warm counts.
  [[nodiscard]] std::vector<PlannedEndpoint> Plan(const InferenceService& service, const Ratings& ratings,
                                                  const Setting& setting) const;

 private:
  double peak_ = 0;  // The highest rate seen, fading over tuning::kPeakMemory.
};

}  // namespace spillway
