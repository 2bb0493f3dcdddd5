#include "planner/dispatcher_count.h"

#include <algorithm>
#include <cmath>

#include "lib/api/seats.h"
#include "planner/tuning.h"

namespace spillway {

int DispatcherCount::Decide(const Objective& slo, int running, const std::optional<Statistics>& statistics,
                            TimePoint now) {
  // A language model's prefix caches, and a sequence's home, are known to one dispatcher alone.
  if (slo.CountsTokens() || (statistics && statistics->has_sequences)) return 1;
  if (!statistics) return running;
  const auto needed_at = [&](double busy) {
    return static_cast<int>(
        std::clamp<double>(std::ceil(statistics->dispatching_cores / busy), 1, kMaxDispatchers));
  };
  const int with_room = needed_at(tuning::kDispatcherBusyAfterShrinking);
  if (with_room >= running) {
    too_many_since_ = kNever;
    return std::max(running, needed_at(tuning::kDispatcherBusy));
  }
  most_needed_ = too_many_since_ == kNever ? with_room : std::max(most_needed_, with_room);
  too_many_since_ = std::min(too_many_since_, now);
  if (now - too_many_since_ < tuning::kDispatchersKeptFor) return running;
  too_many_since_ = kNever;
  return most_needed_;
}

}  // namespace spillway
