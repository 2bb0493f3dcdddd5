#pragma once

#include "profiler/bench/host.h"
#include "profiler/runs/runs.h"

// `spillway profile` and `profile import`, for a language model.
namespace spillway {

// Measures each setup of `grid` on the server that `host` gives, at `path`. All that work go into the
// profile, since which is cheapest depends on the traffic.
Result<> MeasureTokens(const MeasureOptions& options, const Subject& subject,
                       const std::vector<profiler::Setup>& grid, std::unique_ptr<profiler::Host> host,
                       const std::string& path);

// Fits one shape, of `setup`, to the loads in the request's files.
Result<> ImportTokens(const ImportRequest& request, const Subject& subject, const profiler::Setup& setup,
                      Seconds startup);

}  // namespace spillway
