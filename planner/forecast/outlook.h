#pragma once

#include "lib/api/traffic_history.h"
#include "planner/forecast/forecaster.h"
#include "planner/forecast/miss_allowance.h"
#include "planner/forecast/prospect.h"

namespace spillway {

// A service's history, and what follows from it: the forecast, and the misses that it can still afford.
class Outlook {
 public:
  // What the traffic is to be read by.
  struct Terms : Forecaster::Terms {
    const Schedule& schedule;
    double node_cost_per_hour = 0;
  };

  // Replaces the history with `history`. The next Update learns it afresh.
  void Recall(TrafficHistory history);
  // Records the seconds of `statistics` that are new, and brings the forecast and the allowance up to `now`.
  void Update(const Statistics& statistics, const Terms& terms, TimePoint now);

  [[nodiscard]] const TrafficHistory& history() const { return history_; }
  [[nodiscard]] const Forecast& forecast() const { return forecaster_.forecast(); }
  [[nodiscard]] const MissAllowance& allowance() const { return allowance_; }
  // Absent until the first Update.
  [[nodiscard]] std::optional<Prospect> Describe() const;

 private:
  TrafficHistory history_;
  MinuteRecorder recorder_;
  Forecaster forecaster_;
  MissAllowance allowance_;
  int64_t next_second_ = 0;
  std::deque<std::pair<TimePoint, Band>> awaited_;  // Forecasts, with the times that they are for.
  std::optional<Band> due_;
};

}  // namespace spillway
