#pragma once

#include <deque>

#include "gateway/dispatch/routes.h"

namespace spillway {

// Keeps every hour's cost within the limit. Calls may have what nodes leave of it, and the planner holds
// nodes to what calls have left.
//
// Another gateway may be dispatching too, out of reach. Each running gateway is therefore assumed to have
// spent as much as this one since it was last heard from, and what is left is split evenly among them.
class SpendLimit {
 public:
  // Opens the account of the gateway in `pod`.
  SpendLimit(const Routes& routes, std::string pod, TimePoint now);

  // Call about once a second, and after Hear or a change of routes.
  void Advance(TimePoint now);
  // Merges in the accounts that another gateway or the operator knows.
  void Hear(const Spending& spending) { known_.Merge(spending); }
  void Charge(double price, TimePoint now);
  // The money that is left for this gateway's calls, including those in flight.
  [[nodiscard]] double Left() const { return std::max(0.0, left_); }
  // Returns all known accounts, with this gateway's own up to date. `held` is the money that is reserved for
  // its calls in flight.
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
  std::deque<Reading> readings_;  // For the last hour, a reading before each second's first charge.
  double left_ = 0;
};

}  // namespace spillway
