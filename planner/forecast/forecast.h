#pragma once

#include "planner/forecast/rate_histogram.h"

namespace spillway {

// The traffic to plan for.
struct Forecast {
  RateHistogram ahead;  // When a node that is ordered now will be Ready.
  RateHistogram
      meanwhile;  // At the busiest time until then, which only nodes that are already there can serve.
  Seconds lead{};
  // The rows that a large surge would bring above the calm traffic before any new node could help.
  double surprise_rows = 0;
  // The period of a surge that is due within `lead`. Zero if none is.
  Seconds surge_period{};
  bool is_announced = false;  // Whether a schedule has raised it.
};

}  // namespace spillway
