#pragma once

#include <vector>

#include "lib/api/performance_model.h"

namespace spillway {

// A back end's PerformanceModel, with a correction that is learnt from the calls that it answers.
class LearntPerformance {
 public:
  // Sets the profile. A profile that differs from the last one discards what was learnt.
  void SetProfile(const LatencyCurve& profile, int batch_size, Seconds network_delay);

  [[nodiscard]] Seconds Mean(int rows) const { return model_.Corrected(Profiled(rows)).mean; }
  [[nodiscard]] Seconds P99(int rows) const { return model_.Corrected(Profiled(rows)).p99; }
  // The profile's own mean, with no delay or correction.
  [[nodiscard]] Seconds ProfiledMean(int rows) const { return Profiled(rows).mean; }

  // Updates the correction from an answered call of `rows`.
  void Learn(int rows, TimePoint started, TimePoint ended);
  // Shrinks the correction by one step, so that a slow back end looks more like its profile.
  void Forgive();

  [[nodiscard]] bool has_learnt() const { return weight_ > 0; }
  [[nodiscard]] const Correction& correction() const { return model_.correction; }

 private:
  [[nodiscard]] CallTime Profiled(int rows) const {
    return rows < std::ssize(table_) ? table_[rows] : CallTime::Of(LatencyAt(profile_, rows));
  }

  LatencyCurve profile_;
  std::vector<CallTime> table_;  // The profile by rows, since it is read for every request.
  PerformanceModel model_;
  TimePoint stalled_at_;  // When a call last took longer than the spread allowed.
  double weight_ = 0;     // The number of calls that the slowdown is averaged over.
};

}  // namespace spillway
