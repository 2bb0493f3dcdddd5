#pragma once

#include "gateway/dispatch/callers.h"
#include "gateway/dispatch/flights.h"
#include "gateway/dispatch/routes.h"
#include "gateway/dispatch/spend_limit.h"

namespace spillway {

// Which lanes a request may use, given its caller, the service's accuracy bounds and the cost limit. Any call
// may hang, so money is held for each in advance: for its whole timeout while there is plenty, and otherwise
// for as long as an answer in time could take. A call that outlasts that needs more, or is cut.
class Allowance {
 public:
  Allowance(const Routes& routes, const Callers& callers, SpendLimit& spend)
      : routes_(routes), callers_(callers), spend_(spend) {}

  // Call whenever the routes have changed. New accuracy bounds apply once something that is routed meets
  // them.
  void Update();
  // Call about once a second, and after each Update.
  void Advance(TimePoint now);

  // Whether `lane` may take `ticket` after `ahead` others, in a call that has `bytes` without it.
  [[nodiscard]] bool Permits(const Lane& lane, const Ticket& ticket, size_t ahead = 0,
                             double bytes = 0) const;

  // Whether the plan has endpoints, and none of them may take the request.
  [[nodiscard]] bool IsBoundToNodes(const Request& request) const;
  // How many calls of `bytes` to `lane` there is money for at once.
  [[nodiscard]] double Affordable(const Lane& lane, double bytes) const;
  // Whether there would be money for no such call, even with none in flight.
  [[nodiscard]] bool Closes(const Lane& lane, double bytes) const;
  // What the calls in flight may cost.
  [[nodiscard]] double held() const { return held_; }

  // Each call is opened when it is sent, and closed once it has landed. Close returns what it cost.
  void Open(Flight& flight);
  // Holds more for a call whose money is about to run out. Returns false if there is none.
  bool Extend(Flight& flight, TimePoint now);
  double Close(const Flight& flight, Outcome outcome, double answer_bytes, TimePoint now);

 private:
  // Whether the request itself lets an endpoint take it.
  [[nodiscard]] bool MaySpill(const Request& request, bool sees_credentials) const;
  [[nodiscard]] Seconds LeastHold(const Lane& lane) const;
  [[nodiscard]] Seconds HoldFor(const Lane& lane) const;
  [[nodiscard]] double LeastPrice(const Lane& lane, double bytes) const {
    return lane.Price(LeastHold(lane), bytes);
  }

  const Routes& routes_;
  const Callers& callers_;
  SpendLimit& spend_;
  std::optional<AccuracyBounds> bounds_;  // From the first Update on.
  AccuracyLedger ledger_;
  double held_ = 0;
};

}  // namespace spillway
