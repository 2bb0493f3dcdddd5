#pragma once

#include <vector>

#include "lib/api/units.h"

namespace spillway {

// For how much of the time traffic has each rate, in rows a second.
class RateHistogram {
 public:
  // With a `window`, each call of Add is one second, and older seconds fade exponentially.
  explicit RateHistogram(Seconds window = Seconds(kUnlimited));

  // Call Total before reading any figure.
  void Add(double rate, double weight = 1);
  void Total();

  // The mean rate that would not have fitted in `capacity`. Over(0) is the mean rate itself.
  [[nodiscard]] double Over(double capacity) const;
  // The least capacity that leaves a mean rate of at most `left` over.
  [[nodiscard]] double CapacityLeaving(double left) const;
  // The least rate that is passed for at most the share `above` of the time.
  [[nodiscard]] double PassedFor(double above) const;
  // No rate that still counts is above this.
  [[nodiscard]] double Highest() const;

 private:
  struct Bin {
    double weight = 0;
    double rows = 0;
  };

  double growth_;           // The factor by which each second outweighs the one before.
  double next_weight_ = 1;  // Growing this is cheaper than shrinking every bin.
  size_t first_ = 0;        // The number of the lowest bin that is kept.
  std::vector<Bin> bins_;
  std::vector<Bin> from_;  // Each bin with all those above it, as shares of the whole weight.
};

}  // namespace spillway
