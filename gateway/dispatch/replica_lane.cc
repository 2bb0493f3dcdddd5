#include "gateway/dispatch/replica_lane.h"

#include <algorithm>
#include <cassert>
#include <utility>

#include "gateway/dispatch/tuning.h"

namespace spillway {
namespace {

// A call is slow at this many times the usual. Nodes of one pool differ by far less, and so do most inputs.
constexpr double kSlow = 4;
// To count as slow, a call must also have lost this part of the objective, since a very quick call is
// often slow by chance.
constexpr double kTimeThatMatters = 0.05;

bool IsOut(const Replica& replica) { return replica.stuck || replica.health.is_ejected(); }

bool Avoids(const Ticket& ticket, const Replica& replica, TimePoint now) {
  return &replica == ticket.avoided && now < ticket.avoided_until;
}

// Whether `replica` may take `ticket`. A ticket that has failed on a replica is on its last try, so it gets a
// replica that no other such ticket could bring down.
bool Fits(const Ticket& ticket, const Replica& replica, TimePoint now) {
  return ticket.replica_failures == 0 || (!Avoids(ticket, replica, now) && replica.suspects == 0 &&
                                          (!replica.health.is_ejected() || now >= ticket.avoided_until));
}

// The lower median, so that of two replicas the better sets the standard.
double MedianOf(std::vector<double> values, double otherwise) {
  if (values.empty()) return otherwise;
  const auto middle = values.begin() + ((std::ssize(values) - 1) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace

void ReplicaLane::Update(const Group& group, std::span<const std::string> addresses, const Objective& slo,
                         TimePoint now) {
  group_ = group;
  objective_ = slo.latency;
  performance.SetProfile(group.batches, group.batch_size, 0s);
  for (auto& [address, replica] : replicas_) replica->routed = false;
  for (const std::string& address : addresses) {
    std::shared_ptr<Replica>& replica = replicas_[address];
    if (!replica) replica = std::make_shared<Replica>();
    replica->address = address;
    replica->routed = true;
  }
  // An unrouted replica is kept while it is busy, so that it is not given more than its slots if
  // it comes back.
  std::erase_if(replicas_,
                [](const auto& entry) { return !entry.second->routed && entry.second->busy == 0; });
  routed_ = static_cast<int>(addresses.size());
  FindUsualPace();
  ListIdleSlots(now);
}

bool ReplicaLane::Suits(const Ticket& ticket, TimePoint now) const {
  return ticket.avoided == nullptr || std::ranges::any_of(replicas_, [&](const auto& entry) {
           return IsSound(*entry.second, now) && !Avoids(ticket, *entry.second, now);
         });
}

bool ReplicaLane::HasSlotFor(const Ticket& ticket, TimePoint now) const {
  return ticket.replica_failures == 0 ||
         std::ranges::any_of(idle_, [&](const auto& replica) { return Fits(ticket, *replica, now); });
}

void ReplicaLane::Refresh(TimePoint now) {
  FindUsualPace();
  if (FindStuck(now) || now >= wake_at()) ListIdleSlots(now);
}

bool ReplicaLane::KeepsWaiting(const Lease& lease, Overdue overdue, TimePoint now) {
  if (overdue.is_awaited && overdue.is_alive) return true;
  Replica& replica = *lease.replica;
  const bool only_it_hangs = worked_at() > lease.started && replica.silent_since <= lease.started;
  if (only_it_hangs && (overdue.could_move || !overdue.is_awaited) && CanSpare(replica)) {
    replica.health.Eject(now);
    ListIdleSlots(now);
  }
  return overdue.is_awaited && !overdue.could_move && now - lease.started < tuning::kLongestSilence;
}

void ReplicaLane::Report(Statistics& statistics, TimePoint now) const {
  BatchLane::Report(statistics, now);
  for (const auto& [address, replica] : replicas_) {
    const ReplicaHealth& health = replica->health;
    const bool is_current = replica->stuck || now < health.rests_until() + tuning::kEjectionReported;
    if (replica->routed && health.is_ejected() && is_current)
      statistics.ejected[address] = {.group = group_.name, .times = health.ejections()};
  }
}

void ReplicaLane::NoteProgress(const Lease& lease, TimePoint now) {
  Replica& replica = *lease.replica;
  replica.silent_since = now;
  if (std::exchange(replica.stuck, false)) ListIdleSlots(now);
}

Seconds ReplicaLane::SlowAfter(int rows) const {
  const Seconds usual = performance.ProfiledMean(rows) * usual_pace_;
  return std::max(kSlow * usual, usual + (kTimeThatMatters * objective_));
}

bool ReplicaLane::IsSound(const Replica& replica, TimePoint now) {
  return replica.routed && !IsOut(replica) && now >= replica.rest.until();
}

// Slots.

void ReplicaLane::Occupy(Lease& lease, const Ticket* first) {
  assert(first != nullptr);  // Replicas get no warm-ups.
  const auto slot = std::ranges::find_if(idle_, [&](const std::shared_ptr<Replica>& replica) {
    return first->home != nullptr ? replica.get() == first->home : Fits(*first, *replica, lease.started);
  });
  // A sequence's replica takes its steps even when it is out of use for all else.
  assert(slot != idle_.end() || first->home != nullptr);
  lease.replica = slot == idle_.end() ? first->home->shared_from_this() : std::move(*slot);
  if (slot != idle_.end()) idle_.erase(slot);

  Replica& replica = *lease.replica;
  if (replica.busy++ == 0) replica.silent_since = lease.started;
  replica.suspects += lease.suspect ? 1 : 0;
  lease.slow_after = SlowAfter(lease.rows);
  lease.trial = replica.health.is_ejected() && heeds_health_;
}

void ReplicaLane::Vacate(const Lease& lease, Outcome outcome, TimePoint now) {
  Replica& replica = *lease.replica;
  const bool was_out = IsOut(replica);
  assert(replica.busy > 0);
  --replica.busy;
  replica.suspects -= lease.suspect ? 1 : 0;
  replica.silent_since = now;
  if (outcome == Outcome::kUnreached) {
    replica.rest.FailOnce(now, tuning::kRest);
  } else {
    replica.rest.Succeed();
  }
  Judge(lease, outcome, now);
  replica.stuck = false;
  if (was_out || !IsSound(replica, now)) return ListIdleSlots(now);
  if (replica.busy < group_.concurrency) idle_.push_back(lease.replica);
}

int ReplicaLane::SlotsOf(const Replica& replica, TimePoint now) const {
  if (!replica.routed || now < replica.rest.until()) return 0;
  if (!heeds_health_ || !IsOut(replica)) return group_.concurrency;
  // One overdue call may only be a large one. A second shows whether the replica still answers.
  if (!replica.health.is_ejected()) return std::min(2, group_.concurrency);
  return now < replica.health.rests_until() ? 0 : 1;
}

void ReplicaLane::ListIdleSlots(TimePoint now) {
  idle_.clear();
  WakeAt(kNever);
  int out = 0;
  for (const auto& [address, replica] : replicas_) {
    if (!replica->routed) continue;
    out += IsOut(*replica) ? 1 : 0;
    for (const TimePoint back : {replica->rest.until(), replica->health.rests_until()}) {
      if (back > now) WakeAt(std::min(wake_at(), back));
    }
  }
  heeds_health_ = 2 * out <= routed_;
  for (int slot = 0; slot < group_.concurrency; ++slot) {
    for (const auto& [address, replica] : replicas_) {
      if (slot >= replica->busy && slot < SlotsOf(*replica, now)) idle_.push_back(replica);
    }
  }
}

// Health.

void ReplicaLane::Judge(const Lease& lease, Outcome outcome, TimePoint now) {
  Replica& replica = *lease.replica;
  ReplicaHealth& health = replica.health;
  const bool is_refusing = outcome == Outcome::kLimited && RefusesEveryone(lease);
  replica.limited = outcome == Outcome::kLimited;
  // Calls that were in flight when the replica was ejected are part of the same fault.
  if (lease.started < health.ejected_at()) return;

  const Seconds took = now - lease.started;
  if (outcome == Outcome::kAnswered) {
    health.NotePace(took / performance.ProfiledMean(lease.rows));
    answered_callers_[answers_++ % answered_callers_.size()] = lease.caller;
  }
  if (IsFailure(outcome) || is_refusing || took > lease.slow_after) {
    if (health.NoteBad(BadShareBeside(replica)) && CanSpare(replica)) health.Eject(now);
  } else if (outcome == Outcome::kAnswered) {
    health.NoteGood();
  }
}

// Whether a 429 is the replica's own fault: its previous answer was a 429 too, and this caller has
// lately been answered.
bool ReplicaLane::RefusesEveryone(const Lease& lease) const {
  const auto answered = std::span(answered_callers_).first(std::min(answers_, answered_callers_.size()));
  return lease.replica->limited && std::ranges::count(answered, lease.caller) > 0;
}

double ReplicaLane::BadShareBeside(const Replica& replica) const {
  std::vector<double> shares;
  for (const auto& [address, peer] : replicas_) {
    if (peer.get() != &replica && peer->routed && !IsOut(*peer)) shares.push_back(peer->health.bad_share());
  }
  return MedianOf(std::move(shares), /*otherwise=*/1);
}

bool ReplicaLane::CanSpare(const Replica& replica) const {
  const auto others_out = std::ranges::count_if(replicas_, [&](const auto& entry) {
    return entry.second.get() != &replica && entry.second->routed && IsOut(*entry.second);
  });
  return 2 * (others_out + 1) <= routed_;
}

// Marks as stuck the replicas that have long been silent while their peers answer. A hung replica ends no
// call that it could be judged by, and would fill all its slots. Returns whether any is newly stuck.
bool ReplicaLane::FindStuck(TimePoint now) {
  const Seconds patience = std::max(objective_, SlowAfter(group_.batch_size));
  bool found = false;
  for (const auto& [address, replica] : replicas_) {
    const bool is_overdue = replica->busy > 0 && now - replica->silent_since > patience;
    if (is_overdue && !replica->stuck && worked_at() > replica->silent_since && CanSpare(*replica))
      found = replica->stuck = true;
  }
  return found;
}

void ReplicaLane::FindUsualPace() {
  std::vector<double> paces;
  for (const auto& [address, replica] : replicas_) {
    if (const std::optional<double> pace = replica->health.pace(); pace && replica->routed)
      paces.push_back(*pace);
  }
  usual_pace_ = MedianOf(std::move(paces), /*otherwise=*/group_.batches.empty() ? kUnlimited : 1);
}

}  // namespace spillway
