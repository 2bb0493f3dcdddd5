#include "gateway/dispatch/retries.h"

#include <algorithm>

namespace spillway {
namespace {

constexpr int kMaxFailures = 3;
constexpr int kMaxReplicaFailures = 2;
// How long a request avoids the replica that failed it. If the other replicas go meanwhile, that one is
// better than none.
constexpr Seconds kAvoidFor = 15s;

// Whether the back end has to be asked again only to find out which member it objects to.
bool BlamesAMember(const Flight& flight, Outcome outcome) {
  return flight.members.size() > 1 &&
         (outcome == Outcome::kRejected || outcome == Outcome::kErrored || outcome == Outcome::kLimited);
}

// Whether the error may be the server's fault, so that another back end is worth asking. A 429 is the
// caller's own, unless the replica is already under suspicion. Another make of server may refuse what is
// sound.
bool IsInDoubt(const Flight& flight, Outcome outcome) {
  const std::shared_ptr<Replica>& replica = flight.lease.replica;
  return outcome == Outcome::kErrored || (outcome == Outcome::kRejected && flight.lane->terms().is_foreign) ||
         (outcome == Outcome::kLimited && replica && replica->health.is_suspected());
}

}  // namespace

bool Retries::CouldMove(const Flight& flight, TimePoint now) const {
  const auto works = [&](const auto& lane) { return lane->worked_at() > flight.lease.started; };
  const auto can_move = [&](Ticket ticket) {
    return ticket.cancelled || (Prepare(ticket, flight, Outcome::kFailed, now) && HasReplicaFor(ticket, now));
  };
  return budget_ >= 1 && std::ranges::any_of(placement_.groups, works) &&
         std::ranges::all_of(flight.members, can_move);
}

bool Retries::Allows(const Flight& flight, Outcome outcome) {
  const bool repeats_work =
      outcome == Outcome::kFailed || (IsInDoubt(flight, outcome) && !BlamesAMember(flight, outcome));
  if (!repeats_work || flight.members.empty()) return true;
  if (budget_ < 1) return false;
  --budget_;
  return true;
}

bool Retries::Prepare(Ticket& ticket, const Flight& flight, Outcome outcome, TimePoint now) const {
  const Replica* replica = flight.lease.replica.get();
  // A request that no server got is not at fault, and the replica will be back or be replaced.
  if (outcome == Outcome::kThrottled || (outcome == Outcome::kUnreached && replica != nullptr)) return true;
  // Any member may be what broke the call, so each retries alone and cannot break another call for the rest.
  if (outcome != Outcome::kUnreached) ticket.merge_key = 0;
  if (BlamesAMember(flight, outcome)) return true;

  // Whatever a canary objects to, the old revision may accept. A replica that was cut off still counts, since
  // the request may be what kills them.
  if (flight.lane->backend().side == Side::kNew && ticket.repeatable && split_.TakeBack(ticket)) {
    return outcome != Outcome::kFailed || replica == nullptr ||
           ++ticket.replica_failures < kMaxReplicaFailures;
  }

  const bool is_in_doubt = IsInDoubt(flight, outcome);
  if (!IsFailure(outcome) && !is_in_doubt) return false;
  if ((!ticket.repeatable && outcome != Outcome::kUnreached) || ++ticket.failures == kMaxFailures)
    return false;
  if (replica == nullptr) {
    // After endpoints have failed a request, its last try goes to a replica, as does a retry
    // of a doubtful error.
    if (is_in_doubt || ticket.failures == kMaxFailures - 1) ticket.needs_replica = HasReplicaFor(ticket, now);
    return ticket.needs_replica || !is_in_doubt;
  }
  if (++ticket.replica_failures == kMaxReplicaFailures) return false;
  ticket.avoided = replica;
  ticket.avoided_until = now + kAvoidFor;
  if (HasReplicaFor(ticket, now) || HasEndpointFor(ticket, now)) return true;
  // The same server would give the same error, but one that was cut off may be restarting.
  ticket.avoided = nullptr;
  return !is_in_doubt;
}

bool Retries::HasReplicaFor(const Ticket& ticket, TimePoint now) const {
  return std::ranges::any_of(placement_.groups, [&](const auto& lane) {
    return lane->idle() + lane->busy() > 0 && lane->Suits(ticket, now) && allowance_.Permits(*lane, ticket);
  });
}

bool Retries::HasEndpointFor(const Ticket& ticket, TimePoint now) const {
  return std::ranges::any_of(placement_.lanes, [&](const auto& lane) {
    return lane->terms().outside && lane->Suits(ticket, now) && allowance_.Permits(*lane, ticket);
  });
}

}  // namespace spillway
