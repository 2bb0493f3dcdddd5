#pragma once

#include <vector>

#include "lib/api/units.h"

namespace spillway {

// A service's hourly bill for nodes over the last hour, and what follows from it for the cost limit.
//
// The limit is on each rolling hour's total, so a fleet may cost more than the limit an hour for a few
// minutes. Such a burst is charged for the time that it has run and the time that it would take to end. The
// usual fleet is charged for the whole hour, so that no burst takes the money that it needs.
struct NodeCosts {
  // A period during which nodes cost `per_hour`. It ends when the next step begins.
  struct Step {
    TimePoint since;
    double per_hour = 0;

    bool operator==(const Step&) const = default;
  };

  // Records that nodes cost `per_hour` from `now` on. Does nothing if that is the current rate.
  void Record(double per_hour, TimePoint now);

  // The most that nodes will cost in any hour that includes `now`, if they cost `per_hour` from now on.
  [[nodiscard]] double Sustained(double per_hour, TimePoint now) const;
  // Like Sustained, but assumes that spending above the Usual rate can stop after `release`. The result is
  // never more than Sustained's.
  [[nodiscard]] double Committed(double per_hour, TimePoint now) const;
  // The highest hourly rate that keeps each rolling hour's total within `money`, assuming that spending above
  // the Usual rate stops after `lasting`.
  [[nodiscard]] double Affordable(double money, Seconds lasting, TimePoint now) const;
  // The median bill of the last hour. With no steps it is unlimited, so that nothing counts as a burst.
  [[nodiscard]] double Usual(TimePoint now) const;

  bool operator==(const NodeCosts&) const = default;

  std::vector<Step> steps;  // Oldest first. The last lasts until now.
  Seconds release = 1h;     // How long nodes may be billed after the money for them has run out.
};

}  // namespace spillway
