#pragma once

#include <cstdint>
#include <string>

#include "lib/api/json.h"
#include "lib/api/objective.h"

namespace spillway {

class Fields;

// How one revision has done.
struct Showing {
  double requests = 0;
  double failed = 0;  // Those that it failed or refused.
  double late = 0;    // Those whose call alone took longer than the objective.
  // The calls that were timed, and the sums of the logarithms of their paces and of the squares of those. A
  // pace is a call's time over what the old revision's profile gives for it.
  double timed = 0;
  double log_pace = 0;
  double log_pace_squares = 0;

  void AddPace(double pace);
  Showing& operator+=(const Showing& other);
  Showing& operator*=(double factor);
  bool operator==(const Showing&) const = default;
};

// A canary's showing beside the old revision's. A gateway stops offering it requests as soon as it is worse,
// and the planner then rolls it back by the same rule.
struct Comparison {
  enum class Verdict : uint8_t { kNoWorse, kInDoubt, kWorse };

  std::string canary;  // Canary::id, or empty if there is none.
  Showing old_side;
  Showing new_side;
  bool is_closed = false;  // The gateway found it worse, and has counted nothing since.

  // May be asked after each call: the tests allow for being repeated.
  [[nodiscard]] Verdict Judge(const Objective& slo, double max_slowdown) const;
  // The figures, such as "it failed 5 of 9 requests, and the old one 0 of 180".
  [[nodiscard]] std::string Describe(const Objective& slo, double max_slowdown) const;
  bool operator==(const Comparison&) const = default;
};

Comparison ReadComparison(Fields& fields);
Json ToJson(const Comparison& comparison);

}  // namespace spillway
