#pragma once

#include <optional>

#include "lib/api/manifest.h"
#include "lib/api/traffic_history.h"

namespace spillway::simulator {

// The HPA that a bill is compared with. It has Kubernetes' default behaviour otherwise.
struct StatedHpa {
  double target = 0.7;  // The part of a replica's profiled capacity to aim for.
  int min_replicas = 1;

  // Such as "a Deployment with an HPA at 70% of its capacity and at least 1 replica".
  [[nodiscard]] std::string Text() const;
};

// The room that an HPA would have held for one service, minute by minute. The estimate favours the HPA: it
// has the cheapest profiled shape and Spillway's batching, sees no burst within a minute, and may be late.
struct HpaReplay {
  std::string pool;
  double node_price_per_hour = 0;
  int64_t first_minute = 0;
  std::vector<float> nodes;  // NaN where the traffic is not known.

  // The mean over those of the minutes from `from` until `until` that are known, if any is.
  [[nodiscard]] std::optional<double> MeanNodes(int64_t from, int64_t until) const;
};

// Replays `history` from the minute `from` on. Returns nothing for a service with no profiled shape that is
// in time. `manifests` has its pools and profiles.
std::optional<HpaReplay> ReplayHpa(const StatedHpa& hpa, const InferenceService& service,
                                   const Manifests& manifests, const std::optional<TokenMix>& tokens,
                                   const TrafficHistory& history, int64_t from);

}  // namespace spillway::simulator
