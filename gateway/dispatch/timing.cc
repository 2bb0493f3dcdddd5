#include "gateway/dispatch/timing.h"

#include <algorithm>

namespace spillway {
namespace {

constexpr int kMaxTabledRows = 1024;
constexpr double kCallsRemembered = 200;
// One stalled call says little about the next ones.
constexpr double kOutlier = 4;
// The spread rises by this much when a call exceeds it, and sinks otherwise, at rates that balance at the
// p99.
constexpr double kSpreadStep = 0.1;

}  // namespace

void Timing::SetProfile(const LatencyCurve& curve, int batch_size, Seconds delay) {
  if (curve != curve_) *this = {};
  curve_ = curve;
  delay_ = delay;
  table_.clear();
  for (int rows = 0; rows <= std::min(batch_size, kMaxTabledRows); ++rows) table_.push_back(Look(rows));
}

Timing::Times Timing::Look(int rows) const {
  const BatchLatency latency = LatencyAt(curve_, rows);
  return {.mean = latency.Mean(), .p99 = std::max(latency.p99, latency.Mean())};
}

Seconds Timing::Worst(int rows) const {
  const Times profiled = Profiled(rows);
  return delay_ + (std::max(profiled.p99, profiled.mean * spread_) * slowdown_);
}

void Timing::Learn(int rows, TimePoint started, TimePoint ended) {
  // One stall delays every call that is in flight, and must count only once.
  if (started < surprised_) return;
  const Seconds took = ended - started;
  const double ratio = std::max(1e-3, (took - delay_) / Profiled(rows).mean);
  // A profile is worth some calls, so that a replica's slow first one does not overrule it.
  if (weight_ == 0 && !curve_.empty()) weight_ = 10;
  const double believable = weight_ == 0 ? ratio : std::min(ratio, kOutlier * slowdown_);
  weight_ = std::min(weight_ + 1, kCallsRemembered);
  slowdown_ += (believable - slowdown_) / weight_;

  const double over_mean = ratio / slowdown_;
  if (over_mean > 1.01 * spread_) surprised_ = ended;
  spread_ = over_mean > spread_ ? std::min(over_mean, spread_ * (1 + kSpreadStep))
                                : std::max(1.0, spread_ * (1 - (kSpreadStep / 200)));
}

void Timing::Forgive() {
  spread_ = std::max(1.0, spread_ * 0.95);
  if (slowdown_ > 1) slowdown_ = std::max(1.0, slowdown_ * 0.95);
}

}  // namespace spillway
