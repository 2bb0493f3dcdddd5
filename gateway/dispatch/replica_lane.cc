#include "gateway/dispatch/replica_lane.h"

#include <algorithm>
#include <cassert>
#include <utility>

#include "gateway/dispatch/tuning.h"

namespace spillway {

void ReplicaLane::Update(const Group& group, std::span<const std::string> addresses, const Objective& slo,
                         TimePoint now) {
  group_ = group;
  SetTerms({.wires = group.wires()});
  objective_ = slo.latency;
  performance.SetProfile(group.batches, group.batch_size, 0s);
  roster_.Update(addresses);
  FindUsualPace();
  ListIdleSlots(now);
}

bool ReplicaLane::HasSlotFor(const Ticket& ticket, TimePoint now) const {
  return ticket.replica_failures == 0 ||
         std::ranges::any_of(idle_, [&](const auto& replica) { return Roster::Fits(ticket, *replica, now); });
}

void ReplicaLane::Refresh(TimePoint now) {
  FindUsualPace();
  if (FindStuck(now) || now >= wake_at()) ListIdleSlots(now);
}

bool ReplicaLane::KeepsWaiting(const Lease& lease, Overdue overdue, TimePoint now) {
  if (overdue.is_awaited && overdue.is_alive) return true;
  Replica& replica = *lease.replica;
  const bool only_it_hangs = worked_at() > lease.started && replica.silent_since <= lease.started;
  if (only_it_hangs && (overdue.could_move || !overdue.is_awaited) && roster_.CanSpare(replica)) {
    replica.health.Eject(now);
    ListIdleSlots(now);
  }
  return overdue.is_awaited && !overdue.could_move && now - lease.started < tuning::kLongestSilence;
}

void ReplicaLane::Report(Statistics& statistics, TimePoint now) const {
  BatchLane::Report(statistics, now);
  roster_.Report(group_.name, statistics, now);
}

void ReplicaLane::NoteProgress(const Lease& lease, TimePoint now) {
  Replica& replica = *lease.replica;
  replica.silent_since = now;
  if (std::exchange(replica.stuck, false)) ListIdleSlots(now);
}

Seconds ReplicaLane::SlowAfter(int rows) const {
  return tuning::SlowAfter(performance.ProfiledMean(rows) * usual_pace_, objective_);
}

void ReplicaLane::Occupy(Lease& lease, const Ticket* first) {
  assert(first != nullptr);  // Replicas get no warm-ups.
  const auto slot = std::ranges::find_if(idle_, [&](const std::shared_ptr<Replica>& replica) {
    return first->home != nullptr ? replica.get() == first->home
                                  : Roster::Fits(*first, *replica, lease.started);
  });
  // A sequence's replica takes its steps even when it is out of use for all else.
  assert(slot != idle_.end() || first->home != nullptr);
  lease.replica = slot == idle_.end() ? first->home->shared_from_this() : std::move(*slot);
  if (slot != idle_.end()) idle_.erase(slot);
  lease.slow_after = SlowAfter(lease.rows);
  roster_.Occupy(lease);
}

void ReplicaLane::Vacate(const Lease& lease, Outcome outcome, TimePoint now) {
  const Replica& replica = *lease.replica;
  const bool was_out = replica.IsOut();
  const Seconds took = now - lease.started;
  roster_.Vacate(lease, outcome,
                 {.pace = took / performance.ProfiledMean(lease.rows), .is_slow = took > lease.slow_after},
                 now);
  if (was_out || !replica.IsSound(now)) return ListIdleSlots(now);
  if (replica.busy < group_.concurrency) idle_.push_back(lease.replica);
}

void ReplicaLane::ListIdleSlots(TimePoint now) {
  idle_.clear();
  WakeAt(roster_.Review(now));
  for (int slot = 0; slot < group_.concurrency; ++slot) {
    for (const auto& [address, replica] : roster_.all()) {
      if (slot >= replica->busy && slot < roster_.SlotsOf(*replica, group_.concurrency, now))
        idle_.push_back(replica);
    }
  }
}

// Marks as stuck the replicas that have long been silent while their peers answer. A hung replica ends no
// call that it could be judged by, and would fill all its slots. Returns whether any is newly stuck.
bool ReplicaLane::FindStuck(TimePoint now) {
  const Seconds patience = std::max(objective_, SlowAfter(group_.batch_size));
  bool found = false;
  for (const auto& [address, replica] : roster_.all()) {
    const bool is_overdue = replica->busy > 0 && now - replica->silent_since > patience;
    if (is_overdue && !replica->stuck && worked_at() > replica->silent_since && roster_.CanSpare(*replica))
      found = replica->stuck = true;
  }
  return found;
}

void ReplicaLane::FindUsualPace() {
  usual_pace_ = roster_.UsualPace(/*otherwise=*/group_.batches.empty() ? kUnlimited : 1);
}

}  // namespace spillway
