#pragma once

#include <random>

#include "gateway/dispatch/flights.h"
#include "gateway/dispatch/routes.h"

namespace spillway {

// Divides requests between a canary and the old revision, and compares how the two do. A canary that is worse
// gets no more from that moment, whether or not the operator is there to roll it back.
class Split {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a simulation must be repeatable.
  explicit Split(const Routes& routes) : routes_(routes) {}

  // Call whenever the routes have changed.
  void Update();
  // Draws a side for a request that has not picked one.
  void Assign(Ticket& ticket);
  // Whether a back end of the side `lane` may take `ticket`.
  [[nodiscard]] bool Allows(Side lane, const Ticket& ticket) const {
    if (lane == Side::kBoth || ticket.side == Side::kBoth) return true;
    if (ticket.keeps_side) return lane == ticket.side;
    return !old_serves_ || lane == (is_open_ ? ticket.side : Side::kOld);
  }
  // Whether `ticket` may go to the other side, if that would save it from being late.
  [[nodiscard]] bool MayCross(const Ticket& ticket) const {
    return is_open_ && old_serves_ && !ticket.keeps_side && ticket.side != Side::kBoth && !ticket.bulk;
  }
  // Counts a call that has ended.
  void Note(const Flight& flight, Outcome outcome, const Usage& usage, TimePoint now);
  // Has the old revision take a request that the canary has failed. Returns false if it cannot.
  bool TakeBack(Ticket& ticket) const;

  [[nodiscard]] const Comparison& comparison() const { return comparison_; }

 private:
  [[nodiscard]] std::optional<double> PaceOf(const Flight& flight) const;

  const Routes& routes_;
  Comparison comparison_;
  bool is_open_ = false;     // Whether a canary is being offered requests.
  bool old_serves_ = false;  // Whether anything but the canary can answer.
  // By the canary's group: what turns a pace over its own profile into one over the old revision's. Absent if
  // the two cannot be compared.
  std::map<std::string, double, std::less<>> handicaps_;
  double old_company_ = 1;  // The usual Flight::company at the old revision.
  // Drawn, and not counted off, so that no rhythm in the requests favours a side.
  std::minstd_rand random_;
};

}  // namespace spillway
