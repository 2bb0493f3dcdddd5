#pragma once

#include "gateway/dispatch/placement.h"

namespace spillway {

// Decides which requests are sent again after a call that did not answer them.
//
// A request that no server received is always tried again. A request that a server may have run is tried
// again only if that is safe, and within a budget for the whole service. A request meets at most two
// replicas, since it may be what brought the first one down.
class Retries {
 public:
  Retries(const Allowance& allowance, const Split& split, const Placement& placement)
      : allowance_(allowance), split_(split), placement_(placement) {}

  // The budget grows with each request and with each second.
  void NoteRequest() { Earn(kEarnedByRequest); }
  void NoteSecond() { Earn(kEarnedBySecond); }

  // Whether the members of `flight` would be sent elsewhere if it were cut now.
  [[nodiscard]] bool CouldMove(const Flight& flight, TimePoint now) const;
  // Takes one retry from the budget, if `outcome` needs one. Returns false if the budget is spent.
  bool Allows(const Flight& flight, Outcome outcome);
  // Returns whether `ticket` is to be sent again, and notes in it what its next try must avoid.
  bool Prepare(Ticket& ticket, const Flight& flight, Outcome outcome, TimePoint now) const;

 private:
  static constexpr double kEarnedByRequest = 0.2;  // Envoy's default.
  static constexpr double kEarnedBySecond = 1;     // For a service too quiet to earn by its requests.
  static constexpr double kMostSaved = 250;        // Covers the calls of a lost node that had many slots.

  void Earn(double calls) { budget_ = std::min(kMostSaved, budget_ + calls); }
  [[nodiscard]] bool HasReplicaFor(const Ticket& ticket, TimePoint now) const;
  [[nodiscard]] bool HasEndpointFor(const Ticket& ticket, TimePoint now) const;

  const Allowance& allowance_;
  const Split& split_;
  const Placement& placement_;
  double budget_ = kMostSaved;  // In calls.
};

}  // namespace spillway
