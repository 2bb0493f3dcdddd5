#pragma once

#include <vector>

#include "lib/api/inference_service.h"
#include "lib/api/plan.h"

namespace spillway {

// The ways to run `variant` on `pool` that profiling tries, which differ in cores, memory and parallel jobs.
// Each candidate has its own name and the largest batch that will be tried. Its `share` is the fraction of a
// node that one replica takes.
std::vector<Group> Candidates(const InferenceService& service, const Profiling& profiling,
                              const Variant& variant, const std::string& pool_name, const NodePool& pool);

}  // namespace spillway
