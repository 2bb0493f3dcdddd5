#pragma once

#include "planner/search/rating.h"

namespace spillway {

// Rates an engine that runs at most `slots` requests of `mix` at once, at the most that its cache and the
// objective for later tokens allow.
Rating RateEngine(const Engine& engine, int slots, const TokenMix& mix, const Objective& slo);

}  // namespace spillway
