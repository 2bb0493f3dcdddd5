#pragma once

#include "gateway/routing.h"
#include "lib/protocols/prompt.h"

namespace spillway::gateway {

// Turns a prompt into the Work that the dispatcher plans by. The gateway has no tokenizer, so it estimates
// tokens from bytes, at the ratio that the servers' own counts have lately shown.
class WorkEstimator {
 public:
  [[nodiscard]] std::shared_ptr<const Work> Estimate(const protocols::Prompt& prompt,
                                                     const Routes& routes) const;
  // Learns that a server counted `tokens` in `prompt`.
  void Learn(const protocols::Prompt& prompt, int tokens);

 private:
  // Fading sums. English has about four bytes to a token.
  double bytes_ = 400;
  double tokens_ = 100;
};

}  // namespace spillway::gateway
