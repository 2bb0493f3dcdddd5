#include "gateway/dispatch/lane.h"

#include "gateway/dispatch/tuning.h"

namespace spillway {

const Replicas& Lane::replicas() const {
  static const Replicas kNone;
  return kNone;
}

void Lane::Report(Statistics& statistics, TimePoint /*now*/) const {
  if (errors_ >= tuning::kErrorsReported) statistics.troubles[backend().name].errors = errors_;
}

void Lane::NoteOutcome(const Lease& lease, Outcome outcome) {
  if (IsFailure(outcome) || errors_ > 1e-6)
    errors_ += ((IsFailure(outcome) ? 1 : 0) - errors_) / tuning::kCallsJudged;
  if (outcome == Outcome::kAnswered) worked_at_ = std::max(worked_at_, lease.started);
}

}  // namespace spillway
