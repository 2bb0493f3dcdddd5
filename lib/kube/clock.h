#pragma once

#include <stop_token>
#include <string>

#include "lib/api/units.h"

namespace spillway::kube {

// The time on a clock that never jumps. Only differences between its readings mean anything.
TimePoint SteadyNow();

// Waits for `duration`. Returns false, at once, if `stop` is requested.
bool Sleep(Seconds duration, const std::stop_token& stop);

// The API's Time, "2026-01-02T03:04:05Z", and its MicroTime, which has six decimals.
std::string FormatTime(TimePoint time);
std::string FormatMicroTime(TimePoint time);

}  // namespace spillway::kube
