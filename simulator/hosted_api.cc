#include "simulator/hosted_api.h"

namespace spillway::simulator {
namespace {

// Providers do not say how much they cache. This is about what a replica of a large model does.
constexpr double kCacheTokens = 1e6;

}  // namespace

std::optional<TokenCounts> SimulatedApi::Start(const Job& job, TimePoint now) {
  if (now > filled_) {
    const double minutes = (now - std::exchange(filled_, now)) / 1min;
    requests_ = std::min(terms_.requests_per_minute, requests_ + (minutes * terms_.requests_per_minute));
    tokens_ = std::min(terms_.tokens_per_minute, tokens_ + (minutes * terms_.tokens_per_minute));
  }
  if (room_ == 0 || requests_ < 1 || tokens_ < job.input) return std::nullopt;
  --room_;
  --requests_;
  tokens_ -= job.input + job.output;

  TokenCounts counts{.input = job.input, .output = job.output};
  if (!job.prefix) return counts;
  counts.cached = static_cast<int>(prefixes_.Find(*job.prefix).cached);
  prefixes_.Hold(*job.prefix);
  prefixes_.Release(*job.prefix);
  prefixes_.Trim(kCacheTokens);
  return counts;
}

}  // namespace spillway::simulator
