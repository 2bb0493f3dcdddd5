#pragma once

#include <string>

#include "profiler/tokens/fit.h"

namespace spillway::profiler {

// Reads results of `vllm bench serve`, or GuideLLM's benchmarks.json, with a run for each load in the files.
// If they are of several models, `model` must choose one.
Result<std::vector<TokenRun>> ImportTokenRuns(const std::vector<std::string>& paths,
                                              const std::string& model);

}  // namespace spillway::profiler
