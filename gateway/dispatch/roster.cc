#include "gateway/dispatch/roster.h"

#include <algorithm>
#include <cassert>

#include "gateway/dispatch/tuning.h"

namespace spillway {
namespace {

bool Avoids(const Ticket& ticket, const Replica& replica, TimePoint now) {
  return &replica == ticket.avoided && now < ticket.avoided_until;
}

// The lower median, so that of two replicas the better sets the standard.
double MedianOf(std::vector<double> values, double otherwise) {
  if (values.empty()) return otherwise;
  const auto middle = values.begin() + ((std::ssize(values) - 1) / 2);
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace

void Roster::Update(std::span<const std::string> addresses) {
  for (auto& [address, replica] : replicas_) replica->routed = false;
  for (const std::string& address : addresses) {
    std::shared_ptr<Replica>& replica = replicas_[address];
    if (!replica) replica = std::make_shared<Replica>();
    replica->address = address;
    replica->routed = true;
  }
  // An unrouted replica is kept while it is busy, so that it is not given more than its slots if it comes
  // back.
  std::erase_if(replicas_,
                [](const auto& entry) { return !entry.second->routed && entry.second->busy == 0; });
  routed_ = static_cast<int>(addresses.size());
}

TimePoint Roster::Review(TimePoint now) {
  TimePoint next = kNever;
  int out = 0;
  for (const auto& [address, replica] : replicas_) {
    if (!replica->routed) continue;
    out += replica->IsOut() ? 1 : 0;
    for (const TimePoint back : {replica->rest.until(), replica->health.rests_until()}) {
      if (back > now) next = std::min(next, back);
    }
  }
  heeds_health_ = 2 * out <= routed_;
  return next;
}

void Roster::Occupy(Lane::Lease& lease) const {
  Replica& replica = *lease.replica;
  if (replica.busy++ == 0) replica.silent_since = lease.started;
  replica.suspects += lease.suspect ? 1 : 0;
  lease.trial = replica.health.is_ejected() && heeds_health_;
}

void Roster::Vacate(const Lane::Lease& lease, Outcome outcome, Speed speed, TimePoint now) {
  Replica& replica = *lease.replica;
  assert(replica.busy > 0);
  --replica.busy;
  replica.suspects -= lease.suspect ? 1 : 0;
  replica.silent_since = now;
  if (outcome == Outcome::kUnreached) {
    replica.rest.FailOnce(now, tuning::kRest);
  } else {
    replica.rest.Succeed();
  }
  Judge(lease, outcome, speed, now);
  replica.stuck = false;
}

int Roster::SlotsOf(const Replica& replica, int concurrency, TimePoint now) const {
  if (!replica.routed || now < replica.rest.until()) return 0;
  if (!heeds_health_ || !replica.IsOut()) return concurrency;
  // One overdue call may only be a large one. A second shows whether the replica still answers.
  if (!replica.health.is_ejected()) return std::min(2, concurrency);
  return now < replica.health.rests_until() ? 0 : 1;
}

// A ticket that has failed on a replica is on its last try, so it gets a replica that no other such ticket
// could bring down.
bool Roster::Fits(const Ticket& ticket, const Replica& replica, TimePoint now) {
  return ticket.replica_failures == 0 || (!Avoids(ticket, replica, now) && replica.suspects == 0 &&
                                          (!replica.health.is_ejected() || now >= ticket.avoided_until));
}

bool Roster::Suits(const Ticket& ticket, TimePoint now) const {
  return ticket.avoided == nullptr || std::ranges::any_of(replicas_, [&](const auto& entry) {
           return entry.second->IsSound(now) && !Avoids(ticket, *entry.second, now);
         });
}

bool Roster::CanSpare(const Replica& replica) const {
  const auto others_out = std::ranges::count_if(replicas_, [&](const auto& entry) {
    return entry.second.get() != &replica && entry.second->routed && entry.second->IsOut();
  });
  return 2 * (others_out + 1) <= routed_;
}

double Roster::UsualPace(double otherwise) const {
  std::vector<double> paces;
  for (const auto& [address, replica] : replicas_) {
    if (const std::optional<double> pace = replica->health.pace(); pace && replica->routed)
      paces.push_back(*pace);
  }
  return MedianOf(std::move(paces), otherwise);
}

void Roster::Report(const std::string& group, Statistics& statistics, TimePoint now) const {
  for (const auto& [address, replica] : replicas_) {
    const ReplicaHealth& health = replica->health;
    const bool is_current = replica->stuck || now < health.rests_until() + tuning::kEjectionReported;
    if (replica->routed && health.is_ejected() && is_current)
      statistics.ejected[address] = {.group = group, .times = health.ejections()};
  }
}

void Roster::Judge(const Lane::Lease& lease, Outcome outcome, Speed speed, TimePoint now) {
  Replica& replica = *lease.replica;
  ReplicaHealth& health = replica.health;
  const bool is_refusing = outcome == Outcome::kLimited && RefusesEveryone(lease);
  replica.limited = outcome == Outcome::kLimited;
  // Calls that were in flight when the replica was ejected are part of the same fault.
  if (lease.started < health.ejected_at()) return;

  if (outcome == Outcome::kAnswered) {
    health.NotePace(speed.pace);
    replica.answers = std::min(replica.answers + 1, tuning::kAnswersUntilWarm);
    answered_callers_[answers_++ % answered_callers_.size()] = lease.caller;
  }
  if (IsFailure(outcome) || is_refusing || speed.is_slow) {
    if (health.NoteBad(BadShareBeside(replica)) && CanSpare(replica)) health.Eject(now);
  } else if (outcome == Outcome::kAnswered) {
    health.NoteGood();
  }
}

// Whether a 429 is the replica's own fault: its previous answer was a 429 too, and this caller has lately
// been answered.
bool Roster::RefusesEveryone(const Lane::Lease& lease) const {
  const auto answered = std::span(answered_callers_).first(std::min(answers_, answered_callers_.size()));
  return lease.replica->limited && std::ranges::count(answered, lease.caller) > 0;
}

double Roster::BadShareBeside(const Replica& replica) const {
  std::vector<double> shares;
  for (const auto& [address, peer] : replicas_) {
    if (peer.get() != &replica && peer->routed && !peer->IsOut()) shares.push_back(peer->health.bad_share());
  }
  return MedianOf(std::move(shares), /*otherwise=*/1);
}

}  // namespace spillway
