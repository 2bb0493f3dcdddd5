#pragma once

#include "lib/api/spending.h"

namespace spillway {

// Whether a status that has `recorded` should be given `current`. It should once gateways that restarted
// now, and knew only that record, would misjudge the hour's spending by more than a sliver of `limit`. A
// steady rate of spending therefore needs no writes.
bool IsWorthRecording(Spending recorded, Spending current, double limit, TimePoint now);

}  // namespace spillway
