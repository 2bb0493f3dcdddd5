#include "planner/dispatcher_count.h"

#include <algorithm>
#include <cmath>

#include "lib/api/seats.h"
#include "planner/tuning.h"

namespace spillway {

int DispatcherCount::Decide(const Objective& slo, int running, const std::optional<Statistics>& statistics,
                            TimePoint now) {
  // What a language model's replicas have cached is known to one dispatcher alone.
  if (slo.CountsTokens()) return 1;
  if (!statistics) return running;
  // The first dispatcher takes all sequences, beside its part of the rest.
  const double most =
      statistics->in_sequences > 0
          ? std::clamp<double>(std::floor(tuning::kSequencesBesideAPart / statistics->in_sequences), 1,
                               kMaxDispatchers)
          : kMaxDispatchers;
  running = std::min(running, static_cast<int>(most));
  const auto needed_at = [&](double busy) {
    return static_cast<int>(std::clamp<double>(std::ceil(statistics->dispatching_cores / busy), 1, most));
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
