#include "gateway/node_shares.h"

#include <utility>

#include "lib/api/minute.h"

namespace spillway::gateway {

void NodeShares::Advance(double cost_per_hour, TimePoint now) {
  const TimePoint before = std::exchange(counted_until_, now).value_or(now);
  cost_ += cost_per_hour * ((now - before) / 1h);
  if (MinuteOf(now) == MinuteOf(before)) return;

  double all = 0;
  for (const auto& [key, tokens] : tokens_) all += tokens;
  if (all == 0) tokens_ = {{"", all = 1}};
  for (const auto& [key, tokens] : std::exchange(tokens_, {}))
    metrics_.CountKeyCost(key, "vm", cost_ * tokens / all);
  cost_ = 0;
}

}  // namespace spillway::gateway
