#include "planner/search/engine_rating.h"

#include <cmath>

#include "planner/tuning.h"

namespace spillway {
namespace {

// Enough halvings to place the number of requests within a ten-thousandth of the slots.
constexpr int kHalvings = 14;

// An engine that always has the same number of requests decoding.
struct Steady {
  Seconds each{};       // The engine's time for each request that passes through.
  Seconds per_token{};  // The mean iteration.
  double unused =
      0;  // The part of the iterations' room for prefill that is not needed. Negative if it is short.
};

Steady SteadyAt(const Engine& engine, const TokenMix& mix, double decoding) {
  const double prompt = mix.input * (1 - mix.cached);
  const double budget = engine.PrefillBeside(decoding);
  // Each request has this share of the iterations. Prompts come in bunches, so its prefill is not spread over
  // all of them: it fills some, and half of one more.
  const double iterations = std::max(mix.output / decoding, prompt / budget);
  const double prefilling = std::min(iterations, (prompt / budget) + 0.5);
  const IterationLoad plain{.decoding = decoding,
                            .context = decoding * (mix.input + (tuning::kWritten * mix.output))};
  IterationLoad with_prefill = plain;
  with_prefill.prefill = prompt / prefilling;
  with_prefill.attention = mix.spread * AttentionOf(prompt, mix.input - prompt) / prefilling;
  const Seconds each =
      (prefilling * engine.TimeOf(with_prefill)) + ((iterations - prefilling) * engine.TimeOf(plain));
  return {.each = each,
          .per_token = each / iterations,
          .unused = 1 - (prompt * decoding / (budget * mix.output))};
}

Seconds PrefillAlone(const Engine& engine, const TokenMix& mix, double input) {
  const double prompt = std::max(1.0, input * (1 - mix.cached));
  const double iterations = std::ceil(prompt / engine.max_tokens);
  return iterations * engine.TimeOf({.prefill = prompt / iterations,
                                     .attention = AttentionOf(prompt, input - prompt) / iterations});
}

}  // namespace

Rating RateEngine(const Engine& engine, int slots, const TokenMix& mix, const Objective& slo) {
  const Timing idle{.latency = PrefillAlone(engine, mix, mix.input),
                    .per_token = engine.TimeOf({.decoding = 1, .context = mix.input})};
  const Seconds per_token =
      std::max(tuning::kPaceUsed * slo.UsablePerToken(), tuning::kLateTolerance * idle.per_token);
  const double room_each = (mix.input * (1 - (tuning::kCachedInUse * mix.cached))) + mix.output;

  double low = 1;
  double high = std::clamp<double>(tuning::kCacheDecoding * engine.cache_tokens / room_each, 1, slots);
  for (int halving = 0; halving < kHalvings; ++halving) {
    const double middle = (low + high) / 2;
    const Steady steady = SteadyAt(engine, mix, middle);
    (steady.per_token <= per_token && steady.unused >= 0 ? low : high) = middle;
  }
  const Steady steady = SteadyAt(engine, mix, low);
  // An engine that has room for more prefill takes a burst into its slots. One that has none can only queue
  // it. Uneven prompts make a queue longer, and a token is most often in one that is `spread` times the mean.
  return {.capacity = 1s / steady.each,
          .batch_time = steady.each * std::max(1.0, low * steady.unused),
          .patience = (slo.latency - PrefillAlone(engine, mix, mix.spread * mix.input)) / mix.spread,
          .idle = idle};
}

}  // namespace spillway
