#pragma once

#include "lib/api/plan.h"
#include "lib/api/statistics.h"

namespace spillway {

// What one replica or instance can do within an objective. A language model's row is one request.
struct Rating {
  int batch_size = 1;
  double capacity = 0;   // Rows a second.
  Seconds batch_time{};  // The mean time for which a full batch holds its slot.
  Seconds patience{};    // How long a request can wait for a slot and still be in time.
  Timing idle;           // With no queue: a full batch's p99, or a usual request's tokens.

  // The least `slo.latency` that the back end could keep, were `slo.per_token` loosened in step.
  [[nodiscard]] Seconds Needs(const Objective& slo) const {
    return slo.CountsTokens() ? std::max(idle.latency, slo.latency * (idle.per_token / slo.per_token))
                              : idle.latency;
  }
};

// What traffic has shown of a back end, and of the requests that it gets.
struct Measured {
  Correction correction;
  double mergeable = 1;  // The share of rows that gain from batching.
  TokenMix tokens;
  int rows_per_request = 1;
};

Rating Rate(const Group& group, const Objective& slo, const Measured& measured = {});
Rating Rate(const PlannedEndpoint& endpoint, const Objective& slo, const Measured& measured = {});

}  // namespace spillway
