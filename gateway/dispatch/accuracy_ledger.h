#pragma once

#include <optional>

#include "lib/api/units.h"

namespace spillway {

// Keeps the mean accuracy at or above a target. A call above it earns credit once it has answered, and a call
// below it spends credit when it is sent. Credit lapses at the end of each minute, so the mean holds for the
// calls that are sent in any run of whole minutes.
class AccuracyLedger {
 public:
  // What Open recorded for a call, to be passed to Close.
  struct Entry {
    int64_t page = 0;    // The accounting period in which the call was sent.
    double surplus = 0;  // The call's accuracy minus the target. Negative if it spends credit.
  };

  // Starts a new period, with no credit, if the minute or the target `mean` has changed.
  void Advance(std::optional<double> mean, TimePoint now) {
    const int64_t minute = SecondOf(now) / 60;
    if (minute == minute_ && mean == mean_) return;
    mean_ = mean;
    minute_ = minute;
    credit_ = 0;
    ++page_;
  }

  // Whether there is credit for `count` more answers of this accuracy.
  [[nodiscard]] bool Allows(double accuracy, size_t count) const {
    return !mean_ || accuracy >= *mean_ || credit_ >= (*mean_ - accuracy) * static_cast<double>(count);
  }

  // Records a call that is being sent. A call below the target spends its credit here.
  Entry Open(double accuracy, size_t requests) {
    const Entry entry{.page = page_, .surplus = accuracy - mean_.value_or(accuracy)};
    if (entry.surplus < 0) credit_ += entry.surplus * static_cast<double>(requests);
    return entry;
  }

  // Records the end of a call: earns credit for its answers, or refunds what unanswered requests spent.
  void Close(const Entry& entry, size_t requests, size_t answered) {
    if (entry.page != page_) return;
    credit_ += entry.surplus > 0 ? entry.surplus * static_cast<double>(answered)
                                 : -entry.surplus * static_cast<double>(requests - answered);
  }

 private:
  std::optional<double> mean_;
  double credit_ = 0;
  int64_t minute_ = 0;
  int64_t page_ = 0;
};

}  // namespace spillway
