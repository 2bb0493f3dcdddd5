#pragma once

#include <array>

#include "planner/forecast/rate_histogram.h"

namespace spillway {

// Replicas behind one queue.
struct Servers {
  double capacity = 0;  // Rows a second.
  Seconds batch_time{};
  Seconds patience{};  // How long a request can wait for a slot and still be in time.
  double rows_per_request = 1;
};

// The rows a second that servers miss, at each rate of traffic. They miss all that is above their capacity,
// and some below it too, since requests that arrive at random come in bunches.
class Overflow {
 public:
  // The curve is worked out only as far as the rate `up_to`, since that is most of the time of a search.
  explicit Overflow(const Servers& servers, double up_to = kUnlimited);

  // The mean over `rates`, with any rate above `highest` taken to be only that.
  [[nodiscard]] double Of(const RateHistogram& rates, double highest = kUnlimited) const;

 private:
  // The curve is taken as straight between points. Above `rate`, its slope is greater by `slope`.
  struct Bend {
    double rate = 0;
    double slope = 0;
  };

  static constexpr size_t kBends = 10;

  std::array<Bend, kBends> bends_;  // The lowest first.
  size_t used_ = 0;
};

}  // namespace spillway
