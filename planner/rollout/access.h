#pragma once

#include "lib/api/plan.h"
#include "lib/api/statistics.h"
#include "planner/rollout/rollout.h"

namespace spillway {

// Sets `next.open` to the open kinds of `before`, updated by the gateways' `report`. `next` must already have
// its groups and revision.
void CarryOpenKinds(Plan& next, const Plan& before, const AccessReport& report, const ReadyReplicas& ready);

}  // namespace spillway
