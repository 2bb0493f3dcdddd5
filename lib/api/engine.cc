#include "lib/api/engine.h"

#include "lib/api/fields.h"

namespace spillway {

Engine Engine::SlowedBy(const IterationParts& slowdowns) const {
  Engine slowed = *this;
  slowed.base_ms *= slowdowns.base;
  slowed.token_ms *= slowdowns.compute;
  slowed.attention_ms *= slowdowns.compute;
  slowed.sequence_ms *= slowdowns.memory;
  slowed.context_ms *= slowdowns.memory;
  return slowed;
}

std::optional<Engine> ReadEngine(Fields& fields) {
  if (!fields.Has("iteration") && !fields.Has("cacheTokens")) return std::nullopt;
  Engine engine;
  fields.Require("cacheTokens", engine.cache_tokens, Range{.min = 1, .max = 1e9});
  fields.Expect("iteration");
  fields.Object("iteration", [&](Fields& iteration) {
    iteration.Require("maxTokens", engine.max_tokens, kCount);
    iteration.Read("freeTokens", engine.free_tokens);
    iteration.Require("baseMs", engine.base_ms, Range{.min = 0.01});
    iteration.Require("tokenMs", engine.token_ms);
    iteration.Read("sequenceMs", engine.sequence_ms);
    iteration.Read("contextMs", engine.context_ms);
    iteration.Read("attentionMs", engine.attention_ms);
  });
  return engine;
}

Json ToJson(const Engine& engine) {
  return {{"cacheTokens", engine.cache_tokens},
          {"iteration",
           {{"maxTokens", engine.max_tokens},
            {"freeTokens", engine.free_tokens},
            {"baseMs", engine.base_ms},
            {"tokenMs", engine.token_ms},
            {"sequenceMs", engine.sequence_ms},
            {"contextMs", engine.context_ms},
            {"attentionMs", engine.attention_ms}}}};
}

}  // namespace spillway
