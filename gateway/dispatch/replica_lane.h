#pragma once

#include <array>
#include <deque>
#include <map>
#include <span>

#include "gateway/dispatch/batch_lane.h"
#include "gateway/dispatch/roster.h"
#include "lib/api/inference_service.h"

namespace spillway {

// The lane of a group on nodes. Its slots are those of the Ready replicas, used in turn.
class ReplicaLane final : public BatchLane {
 public:
  void Update(const Group& group, std::span<const std::string> addresses, const Objective& slo,
              TimePoint now);

  [[nodiscard]] const Backend& backend() const override { return group_; }
  [[nodiscard]] int idle() const override { return static_cast<int>(idle_.size()); }
  [[nodiscard]] double Price(Seconds /*duration*/, double bytes) const override {
    return group_.price_per_gb * bytes / kBytesPerGB;
  }
  [[nodiscard]] bool Suits(const Ticket& ticket, TimePoint now) const override {
    return roster_.Suits(ticket, now);
  }
  [[nodiscard]] bool HasSlotFor(const Ticket& ticket, TimePoint now) const override;
  void Refresh(TimePoint now) override;

  void NoteProgress(const Lease& lease, TimePoint now) override;
  bool KeepsWaiting(const Lease& lease, Overdue overdue, TimePoint now) override;
  void Report(Statistics& statistics, TimePoint now) const override;
  [[nodiscard]] const Replicas& replicas() const override { return roster_.all(); }

 private:
  void Occupy(Lease& lease, const Ticket* first) override;
  void Vacate(const Lease& lease, Outcome outcome, TimePoint now) override;
  // The time past which a call of `rows` counts against its replica.
  [[nodiscard]] Seconds SlowAfter(int rows) const;
  bool FindStuck(TimePoint now);
  void FindUsualPace();

  void ListIdleSlots(TimePoint now);

  Group group_;
  Seconds objective_{};
  Roster roster_;
  std::deque<std::shared_ptr<Replica>> idle_;  // One entry for each idle slot.

  double usual_pace_ = kUnlimited;  // The median replica's time over the profile's.
};

}  // namespace spillway
