#pragma once

#include <chrono>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "lib/api/result.h"

namespace spillway {

using namespace std::chrono_literals;

using Seconds = std::chrono::duration<double>;
// Seconds since the Unix epoch; in a simulation's results, since the trace began.
using TimePoint = std::chrono::time_point<std::chrono::system_clock, Seconds>;

inline constexpr double kUnlimited = std::numeric_limits<double>::infinity();
inline constexpr TimePoint kNever{Seconds{kUnlimited}};
inline constexpr double kSecondsPerHour = 3600;
inline constexpr double kBytesPerGiB = 1 << 30;
inline constexpr double kBytesPerGB = 1e9;

// The number of the second that `time` falls in.
inline int64_t SecondOf(TimePoint time) {
  return static_cast<int64_t>(std::floor(time.time_since_epoch().count()));
}

// Reads a duration as Kubernetes writes it: "300ms", "1.5s", "1h30m".
Result<Seconds> ParseDuration(std::string_view text);
// Writes a duration to the microsecond, in a form that ParseDuration reads.
std::string FormatDuration(Seconds duration);

// Reads a Kubernetes quantity that is not negative: "500m", "3Gi", "1e3".
Result<double> ParseQuantity(std::string_view text);
// Writes a quantity in the shortest usual form that ParseQuantity reads.
std::string FormatQuantity(double quantity);

}  // namespace spillway
