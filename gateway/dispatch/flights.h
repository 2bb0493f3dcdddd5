#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "gateway/dispatch/accuracy_ledger.h"
#include "gateway/dispatch/lane.h"

namespace spillway {

using CallId = uint32_t;

// A call that has been sent and is not complete.
struct Flight {
  std::shared_ptr<Lane> lane;
  Lane::Lease lease;
  std::vector<Ticket> members;
  double bytes = 0;
  double held = 0;  // The most that it can cost by `paid_until`.
  TimePoint paid_until;
  AccuracyLedger::Entry entry;
  TimePoint hedge_at = kNever;  // When it starts to look cold, if it may be sent again.
  std::optional<CallId> twin;   // The other call for the same members.
};

// The calls in flight, and which of them are hedged.
class Flights {
 public:
  // Takes a slot of `lane` for `members`, which it empties. `twin` is the call that they are already in.
  CallId Add(const std::shared_ptr<Lane>& lane, std::vector<Ticket>& members, std::optional<CallId> twin,
             TimePoint now);
  // Gives the slot back. The members that are left to the twin, or that it has answered, are then cancelled.
  void Land(CallId call, Outcome outcome, TimePoint now);
  void Remove(CallId call);
  // Returns the request's ticket, if it was in any.
  std::optional<Ticket> Cancel(RequestId request);
  // Adds the addresses of the replicas that have calls.
  void ListReplicas(std::set<std::string>& addresses) const;

  // The reference lasts until the next Add.
  Flight& operator[](CallId call) { return flights_[call]; }

  [[nodiscard]] TimePoint NextHedge() const {
    return watched_.empty() ? kNever : flights_[watched_.front()].hedge_at;
  }
  // The next call that seems to have met a cold start, and that a warm instance could still save.
  std::optional<CallId> TakeSlow(TimePoint now);

 private:
  void Watch(CallId call, TimePoint now);

  std::vector<Flight> flights_;
  std::vector<CallId> unused_;
  std::deque<CallId> watched_;  // Those that may need a hedge, oldest first.
};

}  // namespace spillway
