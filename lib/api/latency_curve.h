#pragma once

#include <vector>

#include "lib/api/units.h"

namespace spillway {

// The time that one batch of `size` rows took at the back end.
struct BatchLatency {
  int size = 1;
  Seconds p50{};
  Seconds p99{};

  // The mean of the log-normal distribution with these percentiles.
  [[nodiscard]] Seconds Mean() const;
  // That distribution's standard deviation on the log scale.
  [[nodiscard]] double Sigma() const;
  bool operator==(const BatchLatency&) const = default;
};

// Measured batches in order of size.
using LatencyCurve = std::vector<BatchLatency>;

// The latency assumed for a back end with no profile. Corrections learnt from traffic are ratios to it.
inline constexpr BatchLatency kUnprofiled{.p50 = 10ms, .p99 = 10ms};

// The latency of a batch of `rows` rows. Between measured sizes it is interpolated, below them it is that of
// the smallest, and above them it grows in proportion to `rows`. An empty curve counts as kUnprofiled.
BatchLatency LatencyAt(const LatencyCurve& curve, int rows);

}  // namespace spillway
