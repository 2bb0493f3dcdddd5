#pragma once

#include <string>

#include "lib/api/json.h"

// How a profiling Job and the operator work together. The Job may write nothing, so it says at /profiling
// what it wants and what it has found, and the operator carries that out.

namespace spillway {

inline constexpr const char* kProfilingPath = "/profiling";
// Starts the group label of a replica that is there to be measured. No plan lists it, so it gets no traffic.
inline constexpr const char* kTrialGroupPrefix = "trial-";
// On such a replica: the report's `trial` that it was started for.
inline constexpr const char* kTrialAnnotation = "spillway.dev/trial";

struct ProfilingReport {
  std::string candidate;  // The name of the one that the Job wants a replica of, if any.
  std::string trial;      // Changes whenever the replica is to be replaced.
  double progress = 0;    // From 0 to 1.
  double calls_cost = 0;  // In dollars, for an endpoint.

  bool finished = false;
  Json shapes;  // As in a ModelProfile; null if the Job has failed.
  std::string message;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProfilingReport, candidate, trial, progress, calls_cost, finished, shapes,
                                   message)

}  // namespace spillway
