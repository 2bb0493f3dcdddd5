#include "planner/search/overflow.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numbers>

namespace spillway {
namespace {

// From one point of the curve to the next, the share that is missed falls by about e to this power.
constexpr double kFallPerPoint = 1.2;
// A queue is taken to be always full once the excess is this many times what is lost at the capacity itself.
constexpr double kFullQueue = 3;
constexpr double kLargestExponent = 50;

// The share of requests that a bounded queue loses at `load`, the part of its capacity that is asked for.
// This is the loss formula of the M/M/c/K queue, with Erlang's B in Stirling's form. The queue counts double,
// since batches take nearly constant times.
double LossAt(double load, double slots, double queue) {
  const double idle = std::max(1 - load, 1e-9);
  const double stirling = std::sqrt(2 * std::numbers::pi * slots) / (1 + std::pow(load, std::sqrt(slots)));
  const double one_in_with_no_queue =
      std::exp(-slots * (std::log(load) + idle)) * (stirling + (2 * load / 3));
  const double gain = std::expm1(std::min(2 * queue * idle, kLargestExponent));
  return 1 / (((1 + gain) * one_in_with_no_queue) + (gain * load / idle));
}

}  // namespace

Overflow::Overflow(const Servers& servers) {
  if (servers.capacity == 0) {
    bends_.front().slope = 1;
    return;
  }
  const double requests = servers.capacity / servers.rows_per_request;
  const double slots = std::max(1.0, requests * servers.batch_time.count());
  const double queue = requests * std::max(0.0, servers.patience.count());
  // The log of the loss falls roughly as slots x t^2 / 2 + 2 x queue x t, where the load is e^-t.
  const auto load_at = [&](size_t point) {
    const double fall = kFallPerPoint * static_cast<double>(point);
    return std::exp(-2 * fall / ((2 * queue) + std::sqrt((4 * queue * queue) + (2 * slots * fall))));
  };
  struct Point {
    double rate = 0;
    double missed = 0;
  };
  std::array<Point, kBends> points;
  for (size_t i = 1; i < kBends; ++i) {
    const double load = i == 1 ? 1 : load_at(i - 1);
    points[i] = {.rate = load * servers.capacity,
                 .missed = load * servers.capacity * LossAt(load, slots, queue)};
  }
  // The curve starts from no loss, and ends where the queue is so full that only the excess is lost.
  points.back().missed = 0;
  points.front() = {.rate = servers.capacity + (kFullQueue * points[1].missed),
                    .missed = kFullQueue * points[1].missed};

  double slope_above = 1;
  for (size_t i = 0; i < kBends; ++i) {
    const double slope =
        i + 1 == kBends ? 0
                        : (points[i].missed - points[i + 1].missed) / (points[i].rate - points[i + 1].rate);
    bends_[i] = {.rate = points[i].rate, .slope = slope_above - slope};
    slope_above = slope;
  }
}

double Overflow::Of(const RateHistogram& rates, double highest) const {
  const double beyond = highest == kUnlimited ? 0 : rates.Over(highest);
  double missed = 0;
  for (const Bend& bend : bends_) missed += bend.slope * std::max(0.0, rates.Over(bend.rate) - beyond);
  assert(!std::isnan(missed));
  return std::max(0.0, missed);
}

}  // namespace spillway
