#pragma once

#include <vector>

#include "lib/api/inference_service.h"
#include "lib/api/plan.h"

namespace spillway {

// The ways to run `variant` on `pool` that profiling tries: cores, memory and parallel jobs. Each has a name
// of its own, the largest batch that will be tried, and as its `share` the part of a node that one replica
// takes.
std::vector<Group> Candidates(const InferenceService& service, const Profiling& profiling,
                              const Variant& variant, const std::string& pool_name, const NodePool& pool);

}  // namespace spillway
