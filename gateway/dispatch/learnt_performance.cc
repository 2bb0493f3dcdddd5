#include "gateway/dispatch/learnt_performance.h"

#include <algorithm>

#include "gateway/dispatch/tuning.h"

namespace spillway {
namespace {

constexpr int kMaxTabledRows = 1024;

}  // namespace

void LearntPerformance::SetProfile(const LatencyCurve& profile, int batch_size, Seconds network_delay) {
  if (profile != profile_) *this = {};
  profile_ = profile;
  model_.network_delay = network_delay;
  table_.clear();
  for (int rows = 0; rows <= std::min(batch_size, kMaxTabledRows); ++rows)
    table_.push_back(CallTime::Of(LatencyAt(profile, rows)));
}

void LearntPerformance::Learn(int rows, TimePoint started, TimePoint ended) {
  // One stall delays every call that is in flight, and must count only once.
  if (started < stalled_at_) return;
  double& slowdown = model_.correction.slowdown;
  double& spread = model_.correction.spread;
  const double ratio = std::max(1e-3, (ended - started - model_.network_delay) / ProfiledMean(rows));
  if (weight_ == 0 && !profile_.empty()) weight_ = tuning::kProfileWeight;
  const double believable = weight_ == 0 ? ratio : std::min(ratio, tuning::kOutlier * slowdown);
  weight_ = std::min(weight_ + 1, tuning::kCallsTimed);
  slowdown += (believable - slowdown) / weight_;

  const double over_mean = ratio / slowdown;
  if (over_mean > tuning::kStall * spread) stalled_at_ = ended;
  spread = over_mean > spread ? std::min(over_mean, spread * (1 + tuning::kSpreadStep))
                              : std::max(1.0, spread * (1 - (tuning::kSpreadStep / tuning::kCallsTimed)));
}

void LearntPerformance::Forgive() {
  Correction& correction = model_.correction;
  correction.spread = std::max(1.0, correction.spread * tuning::kForgiven);
  if (correction.slowdown > 1) correction.slowdown = std::max(1.0, correction.slowdown * tuning::kForgiven);
}

}  // namespace spillway
