#pragma once

#include "lib/api/plan.h"
#include "lib/api/statistics.h"
#include "planner/rollout/rollout.h"

namespace spillway {

// Gives `next`, which has its groups and revision, the open kinds of the plan `before` it, with what the
// gateways have since found.
void CarryOpenKinds(Plan& next, const Plan& before, const AccessReport& report, const ReadyReplicas& ready);

}  // namespace spillway
