#pragma once

#include <algorithm>
#include <cmath>

#include "lib/api/units.h"

namespace spillway {

// Keeps something that has failed out of use, for twice as long after each failure in a row.
class Backoff {
 public:
  struct Schedule {
    Seconds first;
    Seconds longest = first;
  };

  // Starts the next wait at `now`.
  void Fail(TimePoint now, Schedule schedule) {
    until_ = now + std::min(schedule.first * std::exp2(failures_++), schedule.longest);
  }
  // As Fail, except that failures during a wait are taken for the one that caused it.
  void FailOnce(TimePoint now, Schedule schedule) {
    if (!IsWaiting(now)) Fail(now, schedule);
  }
  // Makes the next wait the first again. A wait that has begun runs on.
  void Succeed() { failures_ = 0; }

  [[nodiscard]] bool IsWaiting(TimePoint now) const { return now < until_; }
  [[nodiscard]] TimePoint until() const { return until_; }
  [[nodiscard]] int failures() const { return failures_; }

 private:
  TimePoint until_;
  int failures_ = 0;
};

}  // namespace spillway
