#pragma once

#include <deque>

#include "lib/api/traffic_history.h"

namespace spillway {

// The misses that the objective allows in its window, and how many of them have been used.
class MissAllowance {
 public:
  // Counts the next second of live traffic.
  void Add(int64_t second, const Traffic& traffic, const Objective& slo);
  // Adds up the window that ends with the last second. `history` supplies the hours that were not seen live.
  void Total(const TrafficHistory& history, const Objective& slo);

  [[nodiscard]] const Misses& misses() const { return misses_; }
  // The part of the allowance that is left: 1 with no misses, and below 0 once the objective is broken.
  [[nodiscard]] double Left() const;
  // How hard the planner should now try to avoid a miss, from 0 to 1. It tries to keep enough in reserve
  // for `surprise` more.
  [[nodiscard]] double Pressure(double surprise) const;

 private:
  struct Step {
    int64_t first_second = 0;
    Misses misses;
  };

  std::deque<Step> steps_;  // The live traffic, for up to two hours.
  int64_t end_ = 0;         // The second after the last.
  Misses misses_;
  double allowed_ = 0;
  double youth_ = 1;  // How many times as much the first hour will allow, or 1 once that is over.
};

}  // namespace spillway
