#pragma once

#include "planner/rollout/next_step.h"

namespace spillway {

// Fills the plan of a service whose canary is being tried. `next` has the endpoints of the spec's revision,
// and `wanted` is its whole fleet. The old side is kept able to take all the traffic back, as far as there is
// room. Returns the new replicas that the present step needs, or nothing if `wanted` has nothing new to try.
std::optional<std::vector<Group>> PlanCanary(const NextStep& step, const std::vector<Group>& wanted,
                                             Plan& next);

// Lists the old side's groups in `next` though they have no replicas. Their Deployments are the only record
// of the old revision's pods.
void KeepOldGroups(const Plan& running, Plan& next);

}  // namespace spillway
