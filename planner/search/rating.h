#pragma once

#include "lib/api/plan.h"
#include "lib/api/statistics.h"

namespace spillway {

// What one replica or instance can do within an objective.
struct Rating {
  int batch_size = 1;
  double capacity = 0;   // Rows a second.
  Seconds batch_time{};  // The mean time of a full batch.
  Seconds p99{};         // Of a full batch.
};

// Rates `backend` at the batch size, up to its own, that gives the most rows a second while a request that
// has just missed one full batch is still in time with the next. Failing that, it is the smallest size.
// `delay` is added to each call, and only the `mergeable` share of rows gains from batching.
Rating Rate(const Backend& backend, Seconds usable, const Correction& correction = {}, Seconds delay = {},
            double mergeable = 1);

}  // namespace spillway
