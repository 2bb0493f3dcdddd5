#pragma once

#include "simulator/bill/hpa_replay.h"

namespace spillway::simulator {

// The report page of a live service, from the minute `from` of its history on. Fails if that has no traffic
// since.
Result<std::string> ServicePage(const InferenceService& service, const TrafficHistory& history, int64_t from,
                                const StatedHpa& hpa, const std::optional<HpaReplay>& replay);

}  // namespace spillway::simulator
