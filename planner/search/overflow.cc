#include "planner/search/overflow.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numbers>
#include <span>

namespace spillway {
namespace {

// From one point of the curve to the next, the share that is missed falls by about e to this power.
constexpr double kFallPerPoint = 1.2;
// A queue is taken to be always full once the excess is this many times what is lost at the capacity itself.
constexpr double kFullQueue = 3;
constexpr double kLargestExponent = 50;

// The share of requests that a bounded queue loses at `load`, the part of its capacity that is asked for,
// whose logarithm is `log_load`. This is the loss formula of the M/M/c/K queue, with Erlang's B in Stirling's
// form. The queue counts double, since batches take nearly constant times.
double LossAt(double load, double log_load, double slots, double queue) {
  const double idle = std::max(1 - load, 1e-9);
  const double stirling =
      std::sqrt(2 * std::numbers::pi * slots) / (1 + std::exp(log_load * std::sqrt(slots)));
  const double one_in_with_no_queue = std::exp(-slots * (log_load + idle)) * (stirling + (2 * load / 3));
  const double gain = std::expm1(std::min(2 * queue * idle, kLargestExponent));
  return 1 / (((1 + gain) * one_in_with_no_queue) + (gain * load / idle));
}

}  // namespace

Overflow::Overflow(const Servers& servers, double up_to) {
  if (servers.capacity == 0) {
    bends_[used_++].slope = 1;
    return;
  }
  const double requests = servers.capacity / servers.rows_per_request;
  const double slots = std::max(1.0, requests * servers.batch_time.count());
  const double queue = requests * std::max(0.0, servers.patience.count());
  // The log of the loss falls roughly as slots x t^2 / 2 + 2 x queue x t, where the load is e^-t.
  struct Point {
    double rate = 0;
    double missed = 0;
  };
  // Point 0 is at the capacity. The curve starts from no loss at the last.
  constexpr size_t kLast = kBends - 2;
  const auto point_at = [&](size_t point) {
    const double fall = kFallPerPoint * static_cast<double>(point);
    const double log_load =
        point == 0 ? 0 : -2 * fall / ((2 * queue) + std::sqrt((4 * queue * queue) + (2 * slots * fall)));
    const double load = std::exp(log_load);
    const double rate = load * servers.capacity;
    return Point{.rate = rate, .missed = point == kLast ? 0 : rate * LossAt(load, log_load, slots, queue)};
  };

  Point low = point_at(kLast);
  double slope_below = 0;
  for (; used_ <= kLast && low.rate < up_to; ++used_) {
    // It ends where the queue is so full that only the excess is lost.
    const Point high = used_ < kLast ? point_at(kLast - used_ - 1)
                                     : Point{.rate = low.rate + (kFullQueue * low.missed),
                                             .missed = kFullQueue * low.missed};
    const double slope = (high.missed - low.missed) / (high.rate - low.rate);
    bends_[used_] = {.rate = low.rate, .slope = slope - slope_below};
    slope_below = slope;
    low = high;
  }
  if (low.rate < up_to) bends_[used_++] = {.rate = low.rate, .slope = 1 - slope_below};
}

double Overflow::Of(const RateHistogram& rates, double highest) const {
  if (used_ == 0) return 0;
  const double beyond = highest == kUnlimited ? 0 : rates.Over(highest);
  double missed = 0;
  for (const Bend& bend : std::span(bends_).first(used_))
    missed += bend.slope * std::max(0.0, rates.Over(bend.rate) - beyond);
  assert(!std::isnan(missed));
  return std::max(0.0, missed);
}

}  // namespace spillway
