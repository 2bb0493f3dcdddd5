#pragma once

#include <vector>

#include "lib/workload/trace/bins.h"

namespace spillway {

// A shorter gap changes a bill little, whatever it was. Prometheus too bridges five minutes.
inline constexpr std::chrono::minutes kLongGap{5};

// A time between two bins.
struct Gap {
  Micros start{};
  Micros end{};
  int line = 0;  // Of the row before it.
};

// The gaps that are longer than kLongGap and that the traffic around them would not have left empty, in
// order.
std::vector<Gap> FindLongGaps(const Bins& bins);

}  // namespace spillway
