#pragma once

#include <format>
#include <optional>
#include <string>

#include "lib/api/units.h"

namespace spillway {

// Rows a second. The rate is forecast to be below `low` for a twentieth of the time, and as long above
// `high`.
struct Band {
  static constexpr double kOutside = 0.05;

  double low = 0;
  double middle = 0;
  double high = 0;
};

// A service's outlook, for people.
struct Prospect {
  Seconds lead{};
  Band ahead;               // The forecast for `lead` from now.
  std::optional<Band> due;  // What was forecast for now. Absent for the first `lead`.
  double came = 0;          // The mean rate of the last minute.
  Seconds surge_period{};   // See Forecast.
  bool is_announced = false;
  double allowance_left = 1;  // See MissAllowance::Left.
  Seconds history{};          // How far back the history goes.
};

// Writes a period or a window in its largest whole unit, such as "5m" or "24h". ParseDuration reads it.
inline std::string FormatPeriod(Seconds period) {
  if (std::fmod(period / 1h, 1) == 0) return std::format("{}h", period / 1h);
  return std::fmod(period / 1min, 1) == 0 ? std::format("{}m", period / 1min) : FormatDuration(period);
}

}  // namespace spillway
