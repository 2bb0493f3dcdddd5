#pragma once

#include <algorithm>
#include <cmath>

#include "lib/api/units.h"

namespace spillway {

// Keeps something that has failed out of use, for twice as long after each failure in a row.
class Backoff {
 public:
  // The length of the first wait, and the cap on the doubling.
  struct Schedule {
    Seconds first;
    Seconds longest = first;
  };

  // Starts the next wait at `now`.
  void Fail(TimePoint now, Schedule schedule) {
    until_ = now + std::min(schedule.first * std::exp2(failures_++), schedule.longest);
  }
  // Like Fail, but ignores a failure that happens during a wait.
  void FailOnce(TimePoint now, Schedule schedule) {
    if (!IsWaiting(now)) Fail(now, schedule);
  }
  // Resets the next wait to the shortest. A wait that has begun is not cut short.
  void Succeed() { failures_ = 0; }

  [[nodiscard]] bool IsWaiting(TimePoint now) const { return now < until_; }
  [[nodiscard]] TimePoint until() const { return until_; }
  [[nodiscard]] int failures() const { return failures_; }

 private:
  TimePoint until_;
  int failures_ = 0;
};

}  // namespace spillway
