#pragma once

#include <string_view>

#include "gateway/dispatch/dispatcher.h"

namespace spillway::simulator {

// Hooks that can disturb a simulation as it runs. The default implementations change nothing. Times count
// from the start of the trace, as for an Observer.
class Interference {
 public:
  // How long a call will run, and how it will end.
  struct Fate {
    Seconds running{};  // Zero for a call that is turned away at once, and not billed.
    Outcome outcome = Outcome::kAnswered;
  };

  virtual ~Interference() = default;
  virtual void OnArrival(size_t /*service*/, Request& /*request*/, TimePoint /*now*/) {}
  virtual void OnCall(size_t /*service*/, const Call& /*call*/, Fate& /*fate*/, TimePoint /*now*/) {}
  // Called when a call ends, just before its requests are finished.
  virtual void OnEnding(size_t /*service*/, CallId /*call*/, Outcome& /*outcome*/, TimePoint /*now*/) {}
  // Whether the operator's next write to a pool succeeds. A failure ends its pass, and another soon follows.
  virtual bool AllowsWrite(std::string_view /*pool*/, TimePoint /*now*/) { return true; }
};

}  // namespace spillway::simulator
