#pragma once

#include <array>
#include <deque>
#include <map>
#include <span>

#include "gateway/dispatch/batch_lane.h"
#include "lib/api/inference_service.h"

namespace spillway {

// The lane of a group on nodes. Its slots are those of the Ready replicas, used in turn. The lane judges each
// replica against the others, and keeps up to half of them out of use for doing worse.
class ReplicaLane final : public BatchLane {
 public:
  using Replicas = std::map<std::string, std::shared_ptr<Replica>>;  // By address.

  void Update(const Group& group, std::span<const std::string> addresses, const Objective& slo,
              TimePoint now);

  [[nodiscard]] const Backend& backend() const override { return group_; }
  [[nodiscard]] int idle() const override { return static_cast<int>(idle_.size()); }
  [[nodiscard]] double Price(Seconds /*duration*/, double bytes) const override {
    return group_.price_per_gb * bytes / kBytesPerGB;
  }
  [[nodiscard]] bool Suits(const Ticket& ticket, TimePoint now) const override;
  [[nodiscard]] bool HasSlotFor(const Ticket& ticket, TimePoint now) const override;
  void Refresh(TimePoint now) override;

  void NoteProgress(const Lease& lease, TimePoint now) override;
  bool KeepsWaiting(const Lease& lease, Overdue overdue, TimePoint now) override;
  void Report(Statistics& statistics, TimePoint now) const override;
  // All its replicas, including those that have left routing and still have calls.
  [[nodiscard]] const Replicas& replicas() const { return replicas_; }
  // Whether `replica` is routed, and nothing is held against it.
  [[nodiscard]] static bool IsSound(const Replica& replica, TimePoint now);

 private:
  void Occupy(Lease& lease, const Ticket* first) override;
  void Vacate(const Lease& lease, Outcome outcome, TimePoint now) override;
  // The time past which a call of `rows` counts against its replica.
  [[nodiscard]] Seconds SlowAfter(int rows) const;
  void Judge(const Lease& lease, Outcome outcome, TimePoint now);
  [[nodiscard]] bool RefusesEveryone(const Lease& lease) const;
  // The median share of bad calls among the replicas in use other than `replica`.
  [[nodiscard]] double BadShareBeside(const Replica& replica) const;
  // Whether at least half of the replicas would stay in use without `replica`.
  [[nodiscard]] bool CanSpare(const Replica& replica) const;
  bool FindStuck(TimePoint now);
  void FindUsualPace();
  [[nodiscard]] int SlotsOf(const Replica& replica, TimePoint now) const;
  void ListIdleSlots(TimePoint now);

  Group group_;
  Seconds objective_{};
  Replicas replicas_;
  std::deque<std::shared_ptr<Replica>> idle_;  // One entry for each idle slot.
  int routed_ = 0;
  // False while more than half of the routed replicas are ejected or stuck. All are then used anyway.
  bool heeds_health_ = true;
  double usual_pace_ = kUnlimited;              // The median replica's time over the profile's.
  std::array<uint64_t, 8> answered_callers_{};  // A ring of the callers of the latest answered calls.
  size_t answers_ = 0;
};

}  // namespace spillway
