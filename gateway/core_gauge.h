#pragma once

#include <algorithm>
#include <cmath>
#include <ctime>

#include "lib/api/units.h"

namespace spillway::gateway {

// Measures the part of a core that the calling thread uses.
class CoreGauge {
 public:
  // Call about once a second, always from the same thread.
  void Read(TimePoint now) {
    // Long enough to pass over one slow second, and short beside a pod's start.
    constexpr Seconds kMeanOver = 3s;
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    const Seconds used = std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
    const Seconds elapsed = now - read_at_;
    if (elapsed > 0s) {
      busy_ = std::lerp(busy_, std::clamp((used - used_) / elapsed, 0.0, 1.0),
                        std::min(1.0, elapsed / kMeanOver));
    }
    used_ = used;
    read_at_ = now;
  }

  [[nodiscard]] double busy() const { return busy_; }

 private:
  double busy_ = 0;
  Seconds used_{};
  TimePoint read_at_;
};

}  // namespace spillway::gateway
