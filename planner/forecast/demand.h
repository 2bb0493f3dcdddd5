#pragma once

#include <algorithm>
#include <array>
#include <deque>
#include <vector>

#include "lib/api/units.h"

#include "planner/tuning.h"

namespace spillway {

// The rates seen in each second, in rows a second, weighted toward the recent by an exponential window.
class RateHistogram {
 public:
  explicit RateHistogram(Seconds window = 1s);

  // Adds one second. Call Total before reading any figure.
  void Add(double rate);
  void Total();

  // The mean rate that would not have fitted in `capacity`. Over(0) is the mean rate itself.
  [[nodiscard]] double Over(double capacity) const;
  // The least capacity that all but `share` of the rows would have fitted in.
  [[nodiscard]] double CapacityFor(double share) const;
  // No rate that still counts is above this.
  [[nodiscard]] double Highest() const;

 private:
  struct Bin {
    double weight = 0;
    double rows = 0;
  };

  double growth_;           // The factor by which each second outweighs the one before.
  double next_weight_ = 1;  // Growing this is cheaper than shrinking every bin.
  std::vector<Bin> bins_;
  std::vector<Bin> from_;  // Each bin with all those above it, as shares of the whole weight.
};

// A service's recent traffic, through windows from a quarter of a start-up to 32 start-ups.
class Demand {
 public:
  static constexpr size_t kWindows = 8;
  static constexpr size_t kOneStartup = 2;  // The index of the window that is one start-up long.

  // `startup` is how long new capacity takes to be Ready. `patience` is how long a request can wait
  // for a slot.
  Demand(Seconds startup, Seconds patience);

  // Adds the next second's rows. Returns the rate as it is counted, which is averaged over `patience`.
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
  size_t span_;
  std::deque<double> recent_;
  std::array<RateHistogram, kWindows> histograms_;
};

}  // namespace spillway
