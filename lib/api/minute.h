#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "lib/api/inference_service.h"
#include "lib/api/statistics.h"

namespace spillway {

// The number of the minute that a Unix second falls in.
inline int64_t MinuteOf(int64_t second) { return second / 60; }
inline int64_t MinuteOf(TimePoint time) { return MinuteOf(SecondOf(time)); }

// A minute of traffic, in rows a second, as two rates: `peak` for the share `peak_share` of the time, and
// Calm() for the rest. Requests that arrive at random bunch a little by chance, and that is no peak.
struct Minute {
  double mean = 0;
  double peak = 0;  // Equal to `mean` in a minute that had no burst.
  double peak_share = 0;

  [[nodiscard]] double Calm() const { return std::max(0.0, (mean - (peak_share * peak)) / (1 - peak_share)); }
  bool operator==(const Minute&) const = default;
};

// What decides whether a bunch of requests is a burst.
struct Grain {
  Objective slo;
  double rows_per_request = 1;
  TokenMix tokens;  // Of a language model's requests.

  // The seconds over which arrivals are evened out, since servers can spread their work over about that long.
  [[nodiscard]] int EvenedOver() const;
};

// The parts into which gateways cut a second to find Traffic::burst. One is about as long as the objective.
int SlicesPerSecond(const Objective& slo);

// A rate, and how long it lasted.
struct BurstRate {
  double rows_per_second = 0;
  double seconds = 1;
};
// The highest rate at which the rows of `second` had to be served to be in time.
BurstRate BusiestPart(const Traffic& second, const Objective& slo);

// Summarizes seconds of traffic, which must be at least one.
Minute Summarize(const std::vector<Traffic>& seconds, const Grain& grain);

}  // namespace spillway
