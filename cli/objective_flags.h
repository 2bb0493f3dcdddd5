#pragma once

#include "cli/flags.h"
#include "lib/api/objective.h"

namespace spillway {

// Adds --objective, and the pair of flags that a language model has in its place. `objective.latency` stays
// zero if none is given.
inline std::array<CLI::Option*, 3> AddObjectiveFlags(CLI::App& command, Objective& objective,
                                                     const std::string& help) {
  CLI::Option* latency = AddDuration(command, "--objective", objective.latency, help);
  CLI::Option* first = AddDuration(command, "--first-token", objective.latency,
                                   "For a language model, the time to its first token");
  CLI::Option* later =
      AddDuration(command, "--per-token", objective.per_token, "The mean time of each later token");
  first->needs(later)->excludes(latency);
  later->needs(first);
  return {latency, first, later};
}

}  // namespace spillway
