#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "lib/api/engine.h"
#include "lib/api/latency_curve.h"

namespace spillway {

// How a back end differs from its profile.
struct Correction {
  double slowdown = 1;  // The measured mean time divided by the profile's.
  double spread = 1;    // The measured p99 divided by the measured mean.
  // The number of instances to which throttling or failures have limited an endpoint.
  std::optional<int> ceiling;
  // For a hosted API, `slowdown` and `spread` are of its first tokens, and this is the slowdown of the rest.
  double per_token = 1;
  // For an engine, the slowdown of each part of its iterations, and what it says of its room.
  IterationParts iteration = kAsProfiled;
  ServerLimits limits;

  bool operator==(const Correction&) const = default;
};

// How long a call takes.
struct CallTime {
  Seconds mean{};
  Seconds p99{};

  static CallTime Of(const BatchLatency& batch) { return {.mean = batch.Mean(), .p99 = batch.p99}; }
};

// The speed of a back end that runs batches: log-normal times through the profile's p50 and p99. The planner
// rates back ends by it, the dispatcher forecasts calls by it, and the simulator draws from it. Each gives it
// a correction of its own, so a simulated back end can differ from what the other two believe.
struct PerformanceModel {
  Correction correction;
  Seconds network_delay{};  // Part of every call, but not of the profile.

  // The time of a call for which the profile gives `profiled`.
  [[nodiscard]] CallTime Corrected(CallTime profiled) const {
    const Seconds p99 = std::max(profiled.p99, profiled.mean * correction.spread);
    return {.mean = network_delay + (profiled.mean * correction.slowdown),
            .p99 = network_delay + (p99 * correction.slowdown)};
  }
  // Draws a random time for one call of `batch`. `normal` returns a standard normal number, and is called
  // only if the batch's times vary.
  [[nodiscard]] Seconds Draw(const BatchLatency& batch, const auto& normal) const {
    const double chance = batch.p99 == batch.p50 ? 1 : std::exp(batch.Sigma() * normal());
    return network_delay + (batch.p50 * correction.slowdown * chance);
  }
};

}  // namespace spillway
