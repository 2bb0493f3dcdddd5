#include "planner/forecast/miss_allowance.h"

#include <algorithm>

#include "planner/tuning.h"

namespace spillway {
namespace {

constexpr int64_t kHour = 3600;
// A longer window is made of the history's hours, of which the oldest is taken in part.
constexpr int64_t kMostKeptLive = 2 * kHour;
constexpr int64_t kStepsPerWindow = 60;

int64_t SecondsOf(Seconds time) { return static_cast<int64_t>(time.count()); }
int64_t StepOf(const Objective& slo) {
  return std::clamp<int64_t>(SecondsOf(slo.window) / kStepsPerWindow, 1, 60);
}

}  // namespace

void MissAllowance::Add(int64_t second, const Traffic& traffic, const Objective& slo) {
  end_ = second + 1;
  if (steps_.empty() || second >= steps_.back().first_second + StepOf(slo))
    steps_.push_back({.first_second = second});
  steps_.back().misses += Misses::Of(traffic);
  while (steps_.front().first_second < end_ - std::min(SecondsOf(slo.window), kMostKeptLive))
    steps_.pop_front();
}

void MissAllowance::Total(const TrafficHistory& history, const Objective& slo) {
  const int64_t from = end_ - SecondsOf(slo.window);
  misses_ = {};
  for (const Step& step : steps_) misses_ += step.misses;
  const int64_t seen = steps_.empty() ? kHour : end_ - steps_.front().first_second;
  youth_ = std::max(1.0, std::min<Seconds>(slo.window, 1h) / Seconds(seen));
  // Gateways keep a little less than an hour, so the steps are taken to reach a step further than they do.
  if (!steps_.empty() && steps_.front().first_second > from + (2 * StepOf(slo))) {
    Misses stored;
    for (const auto& [number, misses, node_cost, calls_cost] : history.hours()) {
      const int64_t hour_end = std::min((number + 1) * kHour, history.observed_until());
      if (hour_end <= from) continue;
      const double part = std::min(
          1.0, static_cast<double>(hour_end - from) / static_cast<double>(hour_end - (number * kHour)));
      stored +=
          {.requests = part * misses.requests, .missed = part * misses.missed, .late = part * misses.late};
    }
    if (stored.requests > misses_.requests) std::tie(misses_, youth_) = std::pair(stored, 1.0);
  }
  allowed_ = slo.MissBudget() * misses_.requests;
}

double MissAllowance::Left() const { return allowed_ > 0 ? 1 - (misses_.missed / allowed_) : 1; }

double MissAllowance::Pressure(double surprise) const {
  const double failed = std::min(misses_.missed - misses_.late, tuning::kMostYieldedToErrors * allowed_);
  const double reserve = std::min(surprise, tuning::kMostKeptForSurges * allowed_);
  const double used =
      (misses_.late + failed + reserve) / std::max(allowed_ * youth_, tuning::kFewestMissesHeeded);
  return std::clamp((used - tuning::kFreelySpent) / (tuning::kOverspent - tuning::kFreelySpent), 0.0, 1.0);
}

}  // namespace spillway
