#pragma once

#include <array>
#include <deque>
#include <map>
#include <span>

#include "gateway/dispatch/batch_lane.h"
#include "lib/api/inference_service.h"

namespace spillway {

// A group on nodes. Its slots are those of its Ready replicas, used in turn. It judges each replica against
// the others, and keeps up to half of them out of use for doing worse.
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
  [[nodiscard]] Seconds SlowAfter(int rows) const;
  void Judge(const Lease& lease, Outcome outcome, TimePoint now);
  [[nodiscard]] bool RefusesEveryone(const Lease& lease) const;
  [[nodiscard]] double BadShareBeside(const Replica& replica) const;
  [[nodiscard]] bool CanSpare(const Replica& replica) const;
  bool FindStuck(TimePoint now);
  void FindUsualPace();
  [[nodiscard]] int SlotsOf(const Replica& replica, TimePoint now) const;
  void ListIdleSlots(TimePoint now);

  Group group_;
  Seconds objective_{};
  Replicas replicas_;
  std::deque<std::shared_ptr<Replica>> idle_;  // Once for each idle slot.
  int routed_ = 0;
  bool heeds_health_ = true;  // False once so many sound replicas have left that most of the rest are out.
  double usual_pace_ = kUnlimited;              // The median replica's time over the profile's.
  std::array<uint64_t, 8> answered_callers_{};  // The latest, in a ring.
  size_t answers_ = 0;
};

}  // namespace spillway
