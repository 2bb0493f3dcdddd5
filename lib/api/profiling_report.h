#pragma once

#include <string>

#include "lib/api/json.h"

// How a profiling Job and the operator work together. The Job has no permission to write to the cluster, so
// it serves a report of what it needs and what it has found, and the operator acts on that report.

namespace spillway {

inline constexpr const char* kProfilingPath = "/profiling";
// The prefix of the group label of a replica that exists only to be measured. No plan lists such a replica,
// so it gets no traffic.
inline constexpr const char* kTrialGroupPrefix = "trial-";
// An annotation on a trial replica. Its value is the ProfilingReport::trial that the replica was started for.
inline constexpr const char* kTrialAnnotation = "spillway.dev/trial";

// What a profiling Job serves at kProfilingPath.
struct ProfilingReport {
  std::string candidate;  // The candidate that the Job wants a replica of. Empty if it wants none.
  std::string trial;      // Changes whenever the replica is to be replaced.
  double progress = 0;    // From 0 to 1.
  double calls_cost = 0;  // What the calls to an endpoint have cost, in dollars.

  bool finished = false;
  Json shapes;  // As in a ModelProfile; null if the Job has failed.
  std::string message;
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProfilingReport, candidate, trial, progress, calls_cost, finished, shapes,
                                   message)

}  // namespace spillway
