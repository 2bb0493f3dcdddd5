#pragma once

#include <functional>
#include <optional>

#include "simulator/baseline.h"

namespace spillway::simulator {

// The baseline settings that the user has fixed, and that tuning must not change.
struct Knobs {
  std::optional<double> target;
  std::optional<int> floor;
  std::optional<Seconds> window;
  bool deadline_queue = false;
};

// The cheapest setting of `baseline` that keeps the objective of the scenario's one service, found with
// hindsight of the whole trace. If no setting keeps it, returns the most generous one. Fails if the service
// lacks what the baseline runs on. `progress` is told how far along the search is, from 0 to 1.
Result<Setting> Tune(const Scenario& scenario, Baseline baseline, const Knobs& knobs,
                     const std::function<void(double)>& progress);

}  // namespace spillway::simulator
