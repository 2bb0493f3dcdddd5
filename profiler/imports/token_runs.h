#pragma once

#include <filesystem>

#include "profiler/tokens/fit.h"

namespace spillway::profiler {

// Reads the results of `vllm bench serve`, or GuideLLM's benchmarks.json, with a run for each load in the
// file.
Result<std::vector<TokenRun>> ImportTokenRuns(const std::filesystem::path& path);

}  // namespace spillway::profiler
