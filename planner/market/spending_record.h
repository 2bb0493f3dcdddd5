#pragma once

#include "lib/api/spending.h"

namespace spillway {

// Whether to replace the `recorded` spending in a status with `current`. True once a gateway that restarted
// with only that record would misjudge the hour's spending by more than a small part of `limit`. A steady
// rate of spending therefore needs no writes.
bool IsWorthRecording(Spending recorded, Spending current, double limit, TimePoint now);

}  // namespace spillway
