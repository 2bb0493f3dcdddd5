#pragma once

#include <algorithm>
#include <optional>

#include "lib/api/json.h"
#include "lib/api/units.h"

namespace spillway {

class Fields;

// What one iteration of an engine does. It gives one token to each decoding request, and reads a part of the
// prompts that wait, which is called prefill.
struct IterationLoad {
  double prefill = 0;    // Prompt tokens.
  double decoding = 0;   // Requests.
  double context = 0;    // The tokens that the decoding requests hold in the cache.
  double attention = 0;  // The sum of AttentionOf over the parts of prompts.
};

// The pairs of tokens that are compared in reading `tokens` of a prompt, after the first `before`.
inline double AttentionOf(double tokens, double before) { return tokens * (before + (tokens / 2)); }

// One number for each of the three things that an iteration's time goes to. A server can differ from its
// profile in each of them apart from the others.
struct IterationParts {
  double base = 0;     // Reading the weights, whatever the load.
  double compute = 0;  // Arithmetic, mostly for prefill.
  double memory = 0;   // Reading the decoding requests' contexts.

  [[nodiscard]] double Sum() const { return base + compute + memory; }
  IterationParts operator+(const IterationParts& other) const {
    return {base + other.base, compute + other.compute, memory + other.memory};
  }
  IterationParts operator*(double factor) const { return {base * factor, compute * factor, memory * factor}; }
  IterationParts operator*(const IterationParts& factors) const {
    return {base * factors.base, compute * factors.compute, memory * factors.memory};
  }
  bool operator==(const IterationParts&) const = default;
};

inline constexpr IterationParts kAsProfiled{1, 1, 1};

// The speed and the room of a language-model server that batches for itself, such as vLLM. The planner rates
// replicas by it, the dispatcher forecasts them by it, and the simulator steps them by it. crds/ describes
// each field.
struct Engine {
  int cache_tokens = 0;
  int max_tokens = 0;
  int free_tokens = 0;
  double base_ms = 0;
  double token_ms = 0;
  double sequence_ms = 0;
  double context_ms = 0;
  double attention_ms = 0;

  // The time of an iteration, in seconds.
  [[nodiscard]] IterationParts PartsOf(const IterationLoad& load) const {
    const double tokens = std::max(0.0, load.prefill + load.decoding - free_tokens);
    return IterationParts{.base = base_ms,
                          .compute = (token_ms * tokens) + (attention_ms * load.attention),
                          .memory = (sequence_ms * load.decoding) + (context_ms * load.context)} *
           1e-3;
  }
  [[nodiscard]] Seconds TimeOf(const IterationLoad& load) const { return Seconds(PartsOf(load).Sum()); }
  // The prompt tokens that an iteration can read beside `decoding` requests.
  [[nodiscard]] double PrefillBeside(double decoding) const { return std::max(1.0, max_tokens - decoding); }
  // This engine, with each part of its time multiplied by that of `slowdowns`.
  [[nodiscard]] Engine SlowedBy(const IterationParts& slowdowns) const;

  bool operator==(const Engine&) const = default;
};

// What a server with no profile is taken to be, until it has shown better. The speed is a small model's on a
// fast GPU, since a guess that looked too slow would get no traffic to correct it. The limits are vLLM's
// defaults.
inline constexpr Engine kUnprofiledEngine{.cache_tokens = 100'000,
                                          .max_tokens = 2048,
                                          .base_ms = 6,
                                          .token_ms = 0.03,
                                          .sequence_ms = 0.02,
                                          .context_ms = 5e-5,
                                          .attention_ms = 1e-6};
inline constexpr int kUnprofiledSlots = 256;

// What a server says of its own room.
struct ServerLimits {
  std::optional<int> cache_tokens;
  std::optional<int> slots;  // The requests that it runs at once.

  bool operator==(const ServerLimits&) const = default;
};

// Reads an object's `cacheTokens` and `iteration`. Returns nothing if it has neither.
std::optional<Engine> ReadEngine(Fields& fields);
// Returns those two fields.
Json ToJson(const Engine& engine);

}  // namespace spillway
