#pragma once

#include <vector>

#include "planner/search/cost_model.h"

namespace spillway {

// The few candidates worth a full search: the best on their own for either kind of traffic, and the
// thriftiest of each pool and accuracy, which make the best partners.
std::vector<size_t> Shortlist(const CostModel& model, const RateHistogram& recent,
                              const RateHistogram& usual);

// How hard BestFleet searches. A quick search tries only fleets of one kind, and a change of one count in
// the current fleet.
enum class Effort : uint8_t { kQuick, kThorough };

// The fleet with the best score, of those made from `shortlist` and from `current`. A tie keeps `current`.
Fleet BestFleet(const CostModel& model, std::vector<size_t> shortlist, const Fleet& current,
                const RateHistogram& traffic, Seconds horizon, Effort effort = Effort::kThorough);

}  // namespace spillway
