#include "planner/forecast/bursts.h"

#include <algorithm>
#include <cmath>

namespace spillway {

bool Bursts::Add(const Minute& minute) {
  const double size = minute.peak_share > 0 ? (minute.peak - minute.mean) / std::sqrt(minute.mean) : 0;
  // A burst that lasts may be the start of a shift, so the longer it is, the less of it is taken to be small.
  const bool is_small = size * std::sqrt(std::max(1.0, 60 * minute.peak_share)) <= tuning::kSmallBurst;
  const bool is_ordinary = is_small || size <= LargestRepeated();
  std::ranges::rotate(latest_, latest_.end() - 1);
  latest_.front() = size;
  if (!is_ordinary) return false;

  constexpr double kKept = 1 - (1 / tuning::kBurstMemory);
  minutes_ = (kKept * minutes_) + 1;
  for (Class& each : classes_) {
    const bool still_counts = each.share > tuning::kNegligibleShare * minutes_;
    each = still_counts ? Class{.share = kKept * each.share, .sizes = kKept * each.sizes} : Class{};
  }
  if (size == 0) return true;
  Class& own = classes_[std::min(static_cast<size_t>(2 * std::log2(1 + size)), classes_.size() - 1)];
  own.share += minute.peak_share;
  own.sizes += minute.peak_share * size;
  return true;
}

std::vector<Spell> Bursts::Divide(double rate) const {
  std::vector<Spell> spells;
  Spell calm{.rate = rate, .share = 1};
  for (const Class& each : classes_) {
    if (each.share == 0) continue;
    const Spell burst{.rate = rate + (std::sqrt(rate) * each.sizes / each.share),
                      .share = each.share / minutes_};
    spells.push_back(burst);
    calm.rate -= burst.rate * burst.share;
    calm.share -= burst.share;
  }
  spells.push_back({.rate = std::max(0.0, calm.rate / calm.share), .share = calm.share});
  return spells;
}

// Bursts that have only just come to repeat are not yet in any class, and so are not yet planned for here.
double Bursts::HeightAbove(double rate) const {
  double learnt = 0;
  for (const Class& each : classes_) learnt = each.share > 0 ? each.sizes / each.share : learnt;
  return std::max(tuning::kSmallBurst, std::min(LargestRepeated(), tuning::kOrdinaryBurstFactor * learnt)) *
         std::sqrt(rate);
}

// One large burst sets no standard, so this goes by the second largest.
double Bursts::LargestRepeated() const {
  std::array<double, 2> largest{};
  std::ranges::partial_sort_copy(latest_, largest, std::greater{});
  return tuning::kOrdinaryBurstFactor * largest[1];
}

}  // namespace spillway
