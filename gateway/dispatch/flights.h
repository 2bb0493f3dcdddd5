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
  double held = 0;  // The money reserved for the call: the most that it can cost by `paid_until`.
  TimePoint paid_until;
  AccuracyLedger::Entry entry;
  int company = 1;             // The calls that its replica had when it started, itself included.
  bool is_warm = false;        // Whether its server was past the slowness of a start.
  std::optional<double> pace;  // Once it has landed, what Lane::Release gave.
  // When to suspect a cold start and send a second call. kNever if the call may not be hedged.
  TimePoint hedge_at = kNever;
  std::optional<CallId> twin;  // The other call for the same members.
};

// The calls in flight. A call that seems to have met a cold start may be hedged: a twin call is sent for the
// same members, and the first answer wins.
class Flights {
 public:
  // Starts a call in a slot of `lane`, and moves `members` into it. For a hedge, `twin` is the first call.
  CallId Add(const std::shared_ptr<Lane>& lane, std::vector<Ticket>& members, std::optional<CallId> twin,
             TimePoint now);
  // Gives the call's slot back. If the call has a twin, cancels the twin's members if this call answered, and
  // this call's members otherwise.
  void Land(CallId call, Outcome outcome, const Usage& usage, TimePoint now);
  // Frees the id of a call that has landed.
  void Remove(CallId call);
  // Marks the request as cancelled in every call that has it. Returns its ticket, if any call did.
  std::optional<Ticket> Cancel(RequestId request);
  // Adds the addresses of the replicas that have calls.
  void ListReplicas(std::set<std::string>& addresses) const;

  // The reference lasts until the next Add.
  Flight& operator[](CallId call) { return flights_[call]; }

  [[nodiscard]] TimePoint NextHedge() const {
    return watched_.empty() ? kNever : flights_[watched_.front()].hedge_at;
  }
  // Returns the next call to hedge: one that seems to have met a cold start, and whose requests a warm
  // instance could still answer in time.
  std::optional<CallId> TakeSlow(TimePoint now);

 private:
  void Watch(CallId call, TimePoint now);

  std::vector<Flight> flights_;
  std::vector<CallId> unused_;
  std::deque<CallId> watched_;  // The calls that may need a hedge, oldest first.
};

}  // namespace spillway
