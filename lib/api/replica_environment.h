#pragma once

#include <algorithm>
#include <string>

#include "lib/api/resources.h"

namespace spillway {

// The environment variables that tell a model server its shape, in profiling and in serving alike.
inline Labels ReplicaEnvironment(const Resources& resources, int concurrency, int max_batch,
                                 Labels parameters) {
  const std::string threads = std::to_string(std::max(1, static_cast<int>(Amount(resources, "cpu"))));
  parameters.insert({{"SPILLWAY_THREADS", threads},
                     {"OMP_NUM_THREADS", threads},
                     {"SPILLWAY_CONCURRENCY", std::to_string(concurrency)},
                     {"SPILLWAY_MAX_BATCH", std::to_string(max_batch)}});
  return parameters;
}

}  // namespace spillway
