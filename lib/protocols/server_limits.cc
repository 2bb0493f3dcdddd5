#include "lib/protocols/server_limits.h"

#include <format>

#include "lib/protocols/json_text.h"

namespace spillway::protocols {
namespace {

constexpr double kMostCacheTokens = 1e9;
constexpr double kMostSlots = 10'000;
// By default llama.cpp has this many slots, which share one cache. It fails every request once that is full.
constexpr double kSharingSlots = 4;

std::optional<int> Within(double number, double most) {
  return number >= 1 && number <= most ? std::optional(static_cast<int>(number)) : std::nullopt;
}

double NumberIn(std::string_view text) { return ReadNumber<double>(Trim(text)).value_or(0); }

// The first line of Prometheus's text that is a sample of `metric`.
std::string_view SampleOf(std::string_view text, std::string_view metric) {
  const size_t start = text.find(std::format("\n{}", metric));
  if (start == std::string_view::npos) return "";
  return text.substr(start + 1, text.find('\n', start + 1) - start - 1);
}

double LabelOf(std::string_view sample, std::string_view name) {
  for (const char before : {'{', ','}) {
    const std::string opening = std::format("{}{}=\"", before, name);
    const size_t start = sample.find(opening);
    if (start == std::string_view::npos) continue;
    const std::string_view rest = sample.substr(start + opening.size());
    return NumberIn(rest.substr(0, rest.find('"')));
  }
  return 0;
}

}  // namespace

ServerLimits ReadServerLimits(std::string_view answer, bool takes_a_guess) {
  if (Trim(answer).starts_with('{')) {
    const double slots = NumberIn(FieldOf(answer, "total_slots"));
    const double each = NumberIn(FieldOf(FieldOf(answer, "default_generation_settings"), "n_ctx"));
    const double cache = slots == kSharingSlots ? each : slots * each;
    return {.cache_tokens = takes_a_guess ? Within(cache, kMostCacheTokens) : std::nullopt,
            .slots = Within(slots, kMostSlots)};
  }
  const std::string lines = std::format("\n{}", answer);
  if (const std::string_view vllm = SampleOf(lines, "vllm:cache_config_info"); !vllm.empty()) {
    return {.cache_tokens =
                Within(LabelOf(vllm, "block_size") * LabelOf(vllm, "num_gpu_blocks"), kMostCacheTokens)};
  }
  const std::string_view sglang = SampleOf(lines, "sglang:max_total_num_tokens");
  return {.cache_tokens = Within(NumberIn(sglang.substr(sglang.rfind(' ') + 1)), kMostCacheTokens)};
}

}  // namespace spillway::protocols
