#pragma once

#include <optional>

#include "lib/api/plan.h"
#include "lib/api/statistics.h"

namespace spillway {

// Chooses among how many dispatchers a service is divided. One queue is the cheapest, so there are only as
// many as the processor time needs.
class DispatcherCount {
 public:
  int Decide(const Objective& slo, int running, const std::optional<Statistics>& statistics, TimePoint now);

 private:
  // Since when fewer would have done, and the most of those that were needed meanwhile.
  TimePoint too_many_since_ = kNever;
  int most_needed_ = 1;
};

}  // namespace spillway
