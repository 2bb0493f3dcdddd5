#pragma once

#include "lib/api/traffic_history.h"
#include "lib/workload/trace/trace.h"

namespace spillway {

// The history that a service would have recorded, had `trace` begun at `start`. A gap in the trace's bins is
// left absent. The time taken does not grow with the counts in the bins.
TrafficHistory HistoryOf(const Trace& trace, TimePoint start, const Grain& grain);

}  // namespace spillway
