#include "planner/forecast/last_seconds.h"

#include <algorithm>

namespace spillway {

void LastSeconds::Add(const Traffic& second, const Grain& grain) {
  seconds_.push_back({.rows = second.rows, .busiest = BusiestPart(second, grain.slo)});
  if (seconds_.size() > tuning::kSecondsKept) seconds_.pop_front();
  if (const size_t span = grain.EvenedOver(); span > 1) {
    const size_t seen = std::min(span, seconds_.size());
    seconds_.back().busiest.rows_per_second =
        MeanOf(seen, 0) * static_cast<double>(seen) / static_cast<double>(span);
  }
}

double LastSeconds::MeanOf(size_t span, size_t ago) const {
  double rows = 0;
  for (size_t i = seconds_.size() - ago - span; i < seconds_.size() - ago; ++i) rows += seconds_[i].rows;
  return rows / static_cast<double>(span);
}

double LastSeconds::Mean() const {
  return seconds_.empty() ? 0 : MeanOf(std::min<size_t>(60, seconds_.size()), 0);
}

double LastSeconds::Silence() const {
  return static_cast<double>(std::ranges::find_if(seconds_.rbegin(), seconds_.rend(),
                                                  [](const Second& second) { return second.rows > 0; }) -
                             seconds_.rbegin());
}

std::optional<double> LastSeconds::Sustained(size_t span) const {
  if (seconds_.size() < 3 * span) return std::nullopt;
  std::array rates = {MeanOf(span, 0), MeanOf(span, span), MeanOf(span, 2 * span)};
  std::ranges::sort(rates);
  return rates[1];
}

std::optional<Spell> LastSeconds::Repeated(double above) const {
  std::vector<double> heights;
  double seconds = 0;
  bool was_above = false;
  for (const auto& [rows, busiest] : seconds_) {
    const bool is_above = busiest.rows_per_second > above;
    if (is_above && !was_above) heights.push_back(0);
    was_above = is_above;
    if (!is_above) continue;
    heights.back() = std::max(heights.back(), busiest.rows_per_second);
    seconds += busiest.seconds;
  }
  if (heights.size() < 2) return std::nullopt;
  std::ranges::nth_element(heights, heights.begin() + 1, std::greater{});
  return Spell{.rate = heights[1], .share = seconds / static_cast<double>(seconds_.size())};
}

}  // namespace spillway
