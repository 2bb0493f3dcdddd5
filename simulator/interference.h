#pragma once

#include <string_view>

#include "gateway/dispatch/dispatcher.h"

namespace spillway::simulator {

// May disturb a simulation as it runs. This one leaves everything as the scenario has it. Times are as for
// an Observer.
class Interference {
 public:
  struct Fate {
    Seconds running{};  // Zero for a call that is turned away at once, and not billed.
    Outcome outcome = Outcome::kAnswered;
  };

  virtual ~Interference() = default;
  virtual void OnArrival(size_t /*service*/, Request& /*request*/, TimePoint /*now*/) {}
  virtual void OnCall(size_t /*service*/, const Call& /*call*/, Fate& /*fate*/, TimePoint /*now*/) {}
  // Comes just before the requests that the call ends are finished.
  virtual void OnEnding(size_t /*service*/, CallId /*call*/, Outcome& /*outcome*/, TimePoint /*now*/) {}
  // Whether the operator's next write to a pool succeeds. A failure ends its pass, and another soon follows.
  virtual bool AllowsWrite(std::string_view /*pool*/, TimePoint /*now*/) { return true; }
};

}  // namespace spillway::simulator
