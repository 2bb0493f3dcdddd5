#pragma once

#include <deque>

#include "gateway/dispatch/routes.h"

namespace spillway {

// Keeps every hour's cost within the limit. Calls may have what nodes leave of it, and the planner holds
// nodes to what calls have left.
//
// Another gateway may be dispatching too, out of reach. So each one that is running is taken to
// have spent as much as this one since it was last heard of. As they all reason so, they share what is left.
class SpendLimit {
 public:
  // Opens the account of the gateway in `pod`.
  SpendLimit(const Routes& routes, std::string pod, TimePoint now);

  // Call about once a second, and after Hear or a change of routes.
  void Advance(TimePoint now);
  void Hear(const Spending& spending) { known_.Merge(spending); }
  void Charge(double price, TimePoint now);
  // What this gateway's calls in flight and further ones may cost.
  [[nodiscard]] double Left() const { return std::max(0.0, left_); }
  // All accounts that it knows, with its own up to date. `held` is for its calls in flight.
  [[nodiscard]] const Spending& Report(double held, TimePoint now);

 private:
  struct Reading {
    TimePoint at;
    double spent = 0;  // Since the account was opened.
  };

  [[nodiscard]] double SpentSince(TimePoint time) const;

  const Routes& routes_;
  Spending::Account own_;
  Spending known_;
  double spent_ = 0;
  std::deque<Reading> readings_;  // Of the last hour, before each second's first charge.
  double left_ = 0;
};

}  // namespace spillway
