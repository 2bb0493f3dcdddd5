#pragma once

#include "api/plan.h"
#include "api/statistics.h"
#include "planner/rollout.h"

namespace spillway {

// Gives `next`, which has its groups and revision, the open kinds of the plan `before` it, with what the
// gateways have since found.
void CarryOpenKinds(Plan& next, const Plan& before, const AccessReport& report, const ReadyReplicas& ready);

}  // namespace spillway
