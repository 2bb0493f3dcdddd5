#pragma once

// The parts of a service's status that follow its traffic.

#include "planner/service_planner.h"

namespace spillway {

// `status.observed`, `status.recommendation` and `status.explanation`.
Json ToJson(const Observed& observed, const Plan& plan);
Json ToJson(const Prospect& prospect, TimePoint now);
Json ToJson(const Recommendation& recommendation);
Json ToJson(const Explanation& explanation);

Recommendation ReadRecommendation(const Json& recommendation);

// Whether any figure in `observed` or `recommendation` differs between two statuses by a tenth, and by more
// than chance would explain.
bool HasMoved(const Json& before, const Json& after, const Objective& slo);

}  // namespace spillway
