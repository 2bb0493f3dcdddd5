#include "controllers/service/history_keeper.h"

#include <cmath>

namespace spillway {
namespace {

// The gateways keep an hour, so a new leader can make up for this much even if a write or two was lost.
constexpr Seconds kSaveInterval = 20min;
constexpr Backoff::Schedule kRetry{.first = 10s, .longest = 10min};

// Each service writes at its own point of the interval, so that a thousand do not write at once.
TimePoint NextSave(const std::string& uid, TimePoint now) {
  const Seconds phase = kSaveInterval * static_cast<double>(std::hash<std::string>()(uid) % 1000) / 1000;
  return TimePoint(phase +
                   (kSaveInterval * (1 + std::floor((now.time_since_epoch() - phase) / kSaveInterval))));
}

}  // namespace

void HistoryKeeper::Load(ServicePlanner& planner, TimePoint now) {
  const auto imported = cluster_.imports.Find(kube::Key(service_.ns, service_.name));
  if (imported && std::exchange(import_read_, *imported) != *imported) {
    version_.reset();
    failures_.Succeed();
  }
  if (version_ || failures_.IsWaiting(now)) return;
  Result<StoredHistory> stored = ReadHistory(client_, service_);
  if (!stored.ok()) return NoteFailure(stored.error(), now);
  // Minutes that are still to come would keep the real ones out.
  if (std::max(stored->history.end(), MinuteOf(stored->history.observed_until())) > MinuteOf(now + 1h))
    return NoteFailure({.message = "the TrafficHistory ends in the future; delete it"}, now);
  version_ = stored->version;
  // An import is written back at once, which takes its label off.
  save_at_ = std::min(save_at_, imported || version_->empty() ? now : NextSave(service_.uid, now));
  if (version_->empty()) return;
  stored->history.FillFrom(planner.history());
  planner.Recall(std::move(stored->history));
}

void HistoryKeeper::Save(ServicePlanner& planner, TimePoint now) {
  if (!version_ || now < save_at_ || failures_.IsWaiting(now) || planner.history().packed().empty()) return;
  const Result<std::string> written =
      WriteHistory(client_, service_, planner.history(), *version_, HistoryWriter::kOperator);
  if (written.ok()) {
    version_ = *written;
    // A young history is written each time that it doubles, so that a restart loses at most half of it.
    save_at_ = std::min(NextSave(service_.uid, now), now + (1min * std::ssize(planner.history().packed())));
    failures_.Succeed();
  } else if (written.error().code == kube::kConflict) {
    version_.reset();
  } else if (written.error().code == kube::kNotFound && !version_->empty()) {
    planner.Recall({});  // The user has deleted it, to start afresh.
    version_.reset();
  } else {
    NoteFailure(written.error(), now);
  }
}

void HistoryKeeper::NoteFailure(const Error& error, TimePoint now) {
  failures_.Fail(now, kRetry);
  events_.Record(
      service_,
      {.warning = true,
       .reason = "HistoryNotKept",
       .note = std::format("The traffic history will not outlast this operator: {}", error.message)},
      now);
}

}  // namespace spillway
