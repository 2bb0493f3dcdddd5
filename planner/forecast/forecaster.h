#pragma once

#include "lib/api/traffic_history.h"
#include "planner/forecast/forecast.h"
#include "planner/forecast/last_seconds.h"
#include "planner/forecast/level.h"

namespace spillway {

// Foresees the rates of a service's traffic one start-up ahead.
//
//   Level        The mean: its level and trend (Tracker), and the time of day and of the week (Seasons).
//   Bursts       How the rate varies within ordinary minutes.
//   Surges       The sudden rises that may come again.
//   LastSeconds  What has changed since the last whole minute.
//
// All but the last learn from the history's minutes alone. So a forecaster that reads a stored history knows
// what one that lived through it does.
class Forecaster {
 public:
  // What a forecast is for.
  struct Terms : Grain {
    Seconds lead{};  // From a decision to a Ready replica.
  };

  // Learns from the minutes of `history` that are new to it.
  void Learn(const TrafficHistory& history, const Terms& terms);
  // Notes the next second of live traffic.
  void Add(int64_t second, const Traffic& traffic, const Grain& grain);
  // Forgets all that was learnt, for a history whose past has changed.
  void Unlearn();

  // Makes the forecast for `now`. The user has announced the rates `announced`, which may be zero.
  void Update(const TrafficHistory& history, const Terms& terms, const Level::Estimate& announced,
              TimePoint now);
  [[nodiscard]] const Forecast& forecast() const { return forecast_; }
  // The mean rate of the last minute of live traffic.
  [[nodiscard]] double latest() const { return last_seconds_.Mean(); }

 private:
  // All that a forecast depends on. It stays the same for most of a minute.
  struct Grounds {
    int64_t learnt_until = 0;
    int64_t minute = -1;
    int64_t target = 0;
    Level::Estimate level;
    double repeated_rate = 0;
    double repeated_share = 0;
    bool operator==(const Grounds&) const = default;
  };

  [[nodiscard]] Level::Estimate EstimateLevel(const Terms& terms) const;
  [[nodiscard]] RateHistogram Distribution(double mean, const Surges::Threat& threat) const;

  Level level_;
  Surges surges_;
  int64_t learnt_until_ = 0;  // The minute after the last that was learnt.
  LastSeconds last_seconds_;
  int64_t next_second_ = 0;
  Grounds grounds_;
  Forecast forecast_;
};

}  // namespace spillway
