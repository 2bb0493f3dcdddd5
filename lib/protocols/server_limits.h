#pragma once

#include <array>
#include <string_view>

#include "lib/api/engine.h"

namespace spillway::protocols {

// Where engines say how much room they have, in the order to ask: vLLM and SGLang at the first, and llama.cpp
// at the second.
inline constexpr std::array<std::string_view, 2> kLimitPaths = {"/metrics", "/props"};

// Reads the answer from one of those paths. What it does not say is left unset. llama.cpp does not say
// whether its slots share one cache or have one each, so its cache is given only if the caller
// `takes_a_guess`.
ServerLimits ReadServerLimits(std::string_view answer, bool takes_a_guess);

}  // namespace spillway::protocols
