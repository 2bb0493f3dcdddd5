#pragma once

#include <cmath>

#include "lib/api/minute.h"

namespace spillway {

// Finds Traffic::burst: counts the rows that arrive in each slice of a second.
class BurstGauge {
 public:
  void SetObjective(const Objective& slo) { slices_ = SlicesPerSecond(slo); }

  // Counts `rows` that arrived at `time` toward `second`, the traffic of the second that `time` is in.
  void Add(TimePoint time, double rows, Traffic& second) {
    if (slices_ == 1) return;
    const double slice = std::floor(time.time_since_epoch().count() * slices_);
    rows_ = rows + (slice == slice_ ? rows_ : 0);
    slice_ = slice;
    second.burst = std::max(second.burst, rows_);
  }

 private:
  int slices_ = 1;
  double slice_ = 0;  // The number of the latest slice.
  double rows_ = 0;
};

}  // namespace spillway
