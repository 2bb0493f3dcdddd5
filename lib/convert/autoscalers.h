#pragma once

#include "lib/convert/workload.h"

namespace spillway::convert {

// Why an autoscaler's targets are not carried over.
inline constexpr std::string_view kByObjective = "Spillway scales to keep the latency objective";

// Gives `workload` the bounds of the ScaledObject or HorizontalPodAutoscaler that sizes its Deployment.
// Returns whether there is one.
bool ReadAutoscalers(const Original& original, const Neighbours& neighbours, Workload& workload);

}  // namespace spillway::convert
