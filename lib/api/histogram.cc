#include "lib/api/histogram.h"

#include <algorithm>
#include <cmath>

namespace spillway {
namespace {

constexpr Seconds kShortest = 10us;
constexpr double kBinsPerE = 100;

}  // namespace

void Histogram::Add(Seconds duration) {
  const auto bin = static_cast<size_t>(std::log(std::max(1.0, duration / kShortest)) * kBinsPerE);
  ++bins_[std::min(bin, bins_.size() - 1)];
  ++count_;
  longest_ = std::max(longest_, duration);
}

void Histogram::Add(const Histogram& other) {
  std::ranges::transform(bins_, other.bins_, bins_.begin(), std::plus{});
  count_ += other.count_;
  longest_ = std::max(longest_, other.longest_);
}

Seconds Histogram::Percentile(double percentile) const {
  const double rank = std::max(1.0, static_cast<double>(count_) * percentile / 100);
  int64_t seen = 0;
  for (size_t bin = 0; bin + 1 < bins_.size(); ++bin) {
    seen += bins_[bin];
    if (static_cast<double>(seen) < rank) continue;
    return std::min(longest_, kShortest * std::exp(static_cast<double>(bin + 1) / kBinsPerE));
  }
  return longest_;
}

}  // namespace spillway
