#include "planner/forecast/rate_histogram.h"

#include <algorithm>
#include <cmath>

namespace spillway {
namespace {

// Bins are 3% wide. Each keeps its own mean, so the error is far smaller than that.
constexpr double kBinsPerE = 32;
constexpr double kNegligible = 1e-9;

size_t BinOf(double rate) { return static_cast<size_t>(std::log(1 + std::max(rate, 0.0)) * kBinsPerE); }

}  // namespace

RateHistogram::RateHistogram(Seconds window) : growth_(std::exp(1s / window)) {}

void RateHistogram::Add(double rate, double weight) {
  if (weight <= 0) return;
  const size_t number = BinOf(rate);
  if (bins_.empty()) first_ = number;
  const size_t below = first_ - std::min(first_, number);
  const size_t bin = number + below - first_;
  // Reserve exactly, or growing would double the capacity. An operator keeps ten thousand of these.
  bins_.reserve(std::max(bins_.size() + below, bin + 1));
  bins_.insert(bins_.begin(), below, {});
  first_ -= below;
  if (bin >= bins_.size()) bins_.resize(bin + 1);
  bins_[bin].weight += weight * next_weight_;
  bins_[bin].rows += weight * next_weight_ * rate;
  next_weight_ *= growth_;
  if (next_weight_ < 1 / kNegligible) return;
  for (Bin& each : bins_) {
    each = {.weight = each.weight / next_weight_, .rows = each.rows / next_weight_};
    if (each.weight < kNegligible) each = {};
  }
  next_weight_ = 1;
  while (bins_.back().weight == 0) bins_.pop_back();
}

void RateHistogram::Total() {
  from_.assign(bins_.size() + 1, {});
  double whole = 0;
  for (const Bin& bin : bins_) whole += bin.weight;
  for (size_t bin = bins_.size(); bin-- > 0;) {
    from_[bin] = {.weight = from_[bin + 1].weight + (bins_[bin].weight / whole),
                  .rows = from_[bin + 1].rows + (bins_[bin].rows / whole)};
  }
}

double RateHistogram::Over(double capacity) const {
  const size_t bin = capacity == 0 ? 0 : std::max(BinOf(capacity), first_) - first_;
  if (bin + 1 >= from_.size()) return 0;
  const auto excess = [&](const Bin& above) { return above.rows - (capacity * above.weight); };
  return std::max(excess(from_[bin]), excess(from_[bin + 1]));
}

double RateHistogram::CapacityLeaving(double left) const {
  double capacity = 0;
  // Over() is the highest of these falling lines, so it is within `left` once they all are.
  for (const Bin& above : from_) {
    if (above.rows > left) capacity = std::max(capacity, (above.rows - left) / above.weight);
  }
  return capacity;
}

double RateHistogram::PassedFor(double above) const {
  const auto few = std::ranges::partition_point(from_, [&](const Bin& each) { return each.weight > above; });
  if (few == from_.begin()) return 0;
  const Bin& last = bins_[few - from_.begin() - 1];
  return last.rows / last.weight;
}

double RateHistogram::Highest() const {
  return std::expm1(static_cast<double>(first_ + bins_.size()) / kBinsPerE);
}

}  // namespace spillway
