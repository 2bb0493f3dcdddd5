#include "gateway/work_estimator.h"

#include <algorithm>
#include <cmath>

namespace spillway::gateway {
namespace {

// What a chat template adds to a prompt, as bytes.
constexpr double kTemplateBytes = 64;
// The ratio is a mean over about this many prompts.
constexpr double kPromptsAveraged = 200;
// No text has more or fewer bytes to a token than this. A prompt that seems to has media in it, or is partly
// stored.
constexpr double kFewestBytes = 0.5;
constexpr double kMostBytes = 12;

// The replica or endpoint that has this mark, or an empty string if none has any more.
std::string HomeWith(std::string_view mark, const Routes& routes) {
  for (const PlannedEndpoint& endpoint : routes.plan.endpoints) {
    if (protocols::MarkOf(endpoint.name) == mark) return endpoint.name;
  }
  for (const auto& [group, addresses] : routes.replicas) {
    const auto found = std::ranges::find(addresses, mark, protocols::MarkOf);
    if (found != addresses.end()) return *found;
  }
  return "";
}

}  // namespace

std::shared_ptr<const Work> WorkEstimator::Estimate(const protocols::Prompt& prompt,
                                                    const Routes& routes) const {
  const double per_byte = tokens_ / bytes_;
  const double input = std::ceil((static_cast<double>(prompt.bytes) + kTemplateBytes) * per_byte);
  Work work{.input = static_cast<int>(std::min<double>(input, kMostTokens)),
            .output_limit = prompt.output_limit,
            .choices = prompt.choices,
            .streams = prompt.streams,
            .stores = prompt.stores,
            .adapter = prompt.adapter,
            .home = prompt.home.empty() ? "" : HomeWith(prompt.home, routes)};
  if (!prompt.blocks.empty()) {
    work.prefix = std::make_shared<const Prefix>(
        Prefix{.blocks = prompt.blocks, .block_tokens = std::floor(protocols::kBlockBytes * per_byte)});
  }
  return std::make_shared<const Work>(std::move(work));
}

void WorkEstimator::Learn(const protocols::Prompt& prompt, int tokens) {
  const double bytes = static_cast<double>(prompt.bytes) + kTemplateBytes;
  if (prompt.follows_up || bytes < kFewestBytes * tokens || bytes > kMostBytes * tokens) return;
  bytes_ += bytes - (bytes_ / kPromptsAveraged);
  tokens_ += tokens - (tokens_ / kPromptsAveraged);
}

}  // namespace spillway::gateway
