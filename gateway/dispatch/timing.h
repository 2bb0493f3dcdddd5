#pragma once

#include <vector>

#include "lib/api/latency_curve.h"
#include "lib/api/statistics.h"

namespace spillway {

// How long a back end takes: its profile, corrected by the calls that it has answered.
class Timing {
 public:
  // `delay` is the time on the network, which is part of every call but not of the profile.
  void SetProfile(const LatencyCurve& curve, int batch_size, Seconds delay);

  [[nodiscard]] Seconds Mean(int rows) const { return delay_ + (Profiled(rows).mean * slowdown_); }
  // The profile's own mean, with no delay or correction.
  [[nodiscard]] Seconds ProfiledMean(int rows) const { return Profiled(rows).mean; }
  // A time that 99 calls in 100 keep to.
  [[nodiscard]] Seconds Worst(int rows) const;

  void Learn(int rows, TimePoint started, TimePoint ended);
  // Takes a step back toward the profile. A back end that looks too slow gets no calls that could clear it.
  void Forgive();

  [[nodiscard]] bool has_learnt() const { return weight_ > 0; }
  [[nodiscard]] Correction correction() const { return {.slowdown = slowdown_, .spread = spread_}; }

 private:
  struct Times {
    Seconds mean;
    Seconds p99;
  };

  [[nodiscard]] Times Profiled(int rows) const {
    return rows < std::ssize(table_) ? table_[rows] : Look(rows);
  }
  [[nodiscard]] Times Look(int rows) const;

  LatencyCurve curve_;
  std::vector<Times> table_;  // By rows.
  Seconds delay_{};
  double slowdown_ = 1;
  double spread_ = 1;
  TimePoint surprised_;  // When a call last took longer than the spread allowed.
  double weight_ = 0;    // Of the calls behind `slowdown_`.
};

}  // namespace spillway
