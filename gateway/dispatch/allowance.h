#pragma once

#include "gateway/dispatch/callers.h"
#include "gateway/dispatch/flights.h"
#include "gateway/dispatch/routes.h"
#include "gateway/dispatch/spend_limit.h"
#include "gateway/dispatch/split.h"

namespace spillway {

// Decides which lanes a request may use, given its caller, its revision, the accuracy bounds and the cost
// limit. Any call may hang, so money is reserved for each in advance: for its whole timeout while there is
// plenty, and otherwise for as long as an answer in time could take. A call that outlasts its reserve needs
// more, or is cut.
class Allowance {
 public:
  Allowance(const Routes& routes, const Callers& callers, const Split& split, SpendLimit& spend)
      : routes_(routes), callers_(callers), split_(split), spend_(spend) {}

  // Call whenever the routes have changed. New accuracy bounds take effect only once a back end that
  // can serve meets them.
  void Update();
  // Call about once a second, and after each Update.
  void Advance(TimePoint now);

  // Whether `lane` may take `ticket` after `ahead` others, in a call that has `bytes` without it.
  [[nodiscard]] bool Permits(const Lane& lane, const Ticket& ticket, size_t ahead = 0,
                             double bytes = 0) const;

  // Whether the plan has endpoints, and none of them may take the request.
  [[nodiscard]] bool IsBoundToNodes(const Request& request) const;
  // How many calls of `bytes` to `lane` there is money for at once.
  [[nodiscard]] double Affordable(const Lane& lane, double bytes, const Work* work = nullptr) const;
  // Whether the cost limit leaves no money for a call of `bytes` to `lane`, even with no call in flight.
  [[nodiscard]] bool Closes(const Lane& lane, double bytes) const;
  // The money that is reserved for the calls in flight.
  [[nodiscard]] double held() const { return held_; }

  // Reserves money and accuracy credit for a call that is being sent.
  void Open(Flight& flight);
  // Reserves more money for a call whose reserve is about to run out. Returns false if there is none.
  bool Extend(Flight& flight, TimePoint now);
  // Releases the reserve of a call that has ended. Charges its real price, and returns that price.
  double Close(const Flight& flight, Outcome outcome, const Usage& usage, TimePoint now);

 private:
  // Whether the request itself lets an endpoint take it.
  [[nodiscard]] bool MaySpill(const Request& request, bool sees_credentials) const;
  [[nodiscard]] Seconds LeastHold(const Lane& lane) const;
  [[nodiscard]] Seconds HoldFor(const Lane& lane, const Work* work) const;
  [[nodiscard]] double LeastPrice(const Lane& lane, double bytes, const Work* work) const {
    return lane.Price(LeastHold(lane), bytes) + lane.MostForTokens(work, LeastHold(lane));
  }

  const Routes& routes_;
  const Callers& callers_;
  const Split& split_;
  SpendLimit& spend_;
  // The accuracy bounds in force. Unset until Update first adopts some.
  std::optional<AccuracyBounds> bounds_;
  AccuracyLedger ledger_;
  double held_ = 0;
};

}  // namespace spillway
