#pragma once

#include <string>
#include <vector>

#include "lib/api/result.h"

namespace spillway::simulator {

// The files that record a run which really happened.
struct RealRun {
  std::vector<std::string> files;  // Manifests that hold the InferenceService.
  std::string log;                 // From `spillway load --log`.
  std::string fleet;  // A file of the run's nodes, plans and bill. docs/simulator.md has the fields.
};

// Replays the run to the simulator's observers, and so draws the same page as a simulation does.
Result<std::string> PageOf(const RealRun& run);

}  // namespace spillway::simulator
