#include "gateway/dispatch/flights.h"

#include <algorithm>
#include <utility>

#include "gateway/dispatch/tuning.h"

namespace spillway {

CallId Flights::Add(const std::shared_ptr<Lane>& lane, std::vector<Ticket>& members,
                    std::optional<CallId> twin, TimePoint now) {
  if (unused_.empty()) {
    unused_.push_back(static_cast<CallId>(flights_.size()));
    flights_.emplace_back();
  }
  const CallId call = unused_.back();
  unused_.pop_back();
  Flight& flight = flights_[call];
  flight.lane = lane;
  flight.twin = twin;
  flight.members.swap(members);
  flight.bytes = 0;
  int rows = 0;
  for (const Ticket& ticket : flight.members) {
    rows += ticket.rows;
    flight.bytes += ticket.bytes;
  }
  flight.lease =
      lane->Admit(std::max(rows, 1), flight.members.empty() ? nullptr : flight.members.data(), now);
  const Replica* const replica = flight.lease.replica.get();
  flight.company = replica != nullptr ? replica->busy : 1;
  flight.is_warm = replica != nullptr ? replica->answers == tuning::kAnswersUntilWarm : !flight.lease.cold;
  if (twin) {
    flights_[*twin].twin = call;
  } else {
    Watch(call, now);
  }
  return call;
}

// Schedules a hedge for the call, if it may have one. An instance that was believed warm may have been
// recycled. A mergeable request has no effect but its answer, and so is safe to run twice.
void Flights::Watch(CallId call, TimePoint now) {
  Flight& flight = flights_[call];
  const Seconds cold_start = flight.lane->terms().cold_start;
  if (cold_start == 0s || flight.lease.cold || flight.members.empty() || flight.members[0].merge_key == 0)
    return;
  const Seconds p99 = flight.lane->TimeWhenIdle(flight.lease.rows);
  if (cold_start <= p99) return;
  flight.hedge_at = now + (tuning::kLooksCold * p99);
  watched_.push_back(call);
}

void Flights::Land(CallId call, Outcome outcome, const Usage& usage, TimePoint now) {
  Flight& flight = flights_[call];
  flight.pace = flight.lane->Release(flight.lease, outcome, usage, now);
  if (std::exchange(flight.hedge_at, kNever) != kNever) watched_.erase(std::ranges::find(watched_, call));
  if (!flight.twin) return;
  // The first answer wins. A call that fails leaves its members to the other.
  Flight& other = flights_[*flight.twin];
  for (Ticket& ticket : (outcome == Outcome::kAnswered ? other : flight).members) ticket.cancelled = true;
  other.twin = flight.twin = std::nullopt;
}

void Flights::Remove(CallId call) {
  flights_[call].lane.reset();
  flights_[call].members.clear();
  unused_.push_back(call);
}

std::optional<Ticket> Flights::Cancel(RequestId request) {
  std::optional<Ticket> found;
  for (Flight& flight : flights_) {
    for (Ticket& member : flight.members) {
      if (member.id != request || member.cancelled) continue;
      member.cancelled = true;
      found = member;
    }
  }
  return found;
}

void Flights::ListReplicas(std::set<std::string>& addresses) const {
  for (const Flight& flight : flights_) {
    if (flight.lane && flight.lease.replica) addresses.insert(flight.lease.replica->address);
  }
}

std::optional<CallId> Flights::TakeSlow(TimePoint now) {
  while (NextHedge() <= now) {
    const CallId call = watched_.front();
    watched_.pop_front();
    Flight& slow = flights_[call];
    slow.hedge_at = kNever;
    const TimePoint answer = now + slow.lane->TimeWhenIdle(slow.lease.rows);
    const auto is_saved = [&](const Ticket& ticket) {
      return !ticket.cancelled && answer <= ticket.deadline;
    };
    if (slow.lane->idle() > 0 && std::ranges::any_of(slow.members, is_saved)) return call;
  }
  return std::nullopt;
}

}  // namespace spillway
