#pragma once

#include <algorithm>
#include <array>
#include <deque>

#include "planner/forecast/rate_histogram.h"
#include "planner/tuning.h"

namespace spillway {

// A service's recent traffic, through windows from a quarter of a start-up to 32 start-ups. It says how much
// would spill to endpoints.
class Demand {
 public:
  static constexpr size_t kWindows = 8;
  static constexpr size_t kOneStartup = 2;  // The index of the window that is one start-up long.

  // `startup` is how long new capacity takes to be Ready.
  explicit Demand(Seconds startup);

  // From now on, evens rates out over `span` seconds.
  void EvenOver(size_t span) { span_ = span; }

  // Adds the next second's rows. Returns the rate as it is counted, which is averaged over the span.
  double Add(double rows);
  // Call after Add, before reading any histogram.
  void Total();

  [[nodiscard]] Seconds startup() const { return startup_; }
  // How many seconds have been added.
  [[nodiscard]] Seconds age() const { return age_; }
  [[nodiscard]] Seconds Window(size_t window) const {
    return std::max<Seconds>(startup_ * (1U << window) / 4, tuning::kShortestWindow);
  }
  // Whether traffic has faded to less than half a row in the longest window.
  [[nodiscard]] bool IsSilent() const {
    return histograms_.back().Over(0) * Window(kWindows - 1).count() < 0.5;
  }
  [[nodiscard]] const RateHistogram& operator[](size_t window) const { return histograms_[window]; }

 private:
  Seconds startup_;
  Seconds age_{};
  size_t span_ = 1;
  std::deque<double> recent_;
  std::array<RateHistogram, kWindows> histograms_;
};

}  // namespace spillway
