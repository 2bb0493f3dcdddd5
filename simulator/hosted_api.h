#pragma once

#include "lib/api/capacity_pool.h"
#include "lib/engine/scheduler.h"

namespace spillway::simulator {

// A hosted API's account: its limits, and the prefixes that it has cached. Each limit is a bucket that holds
// a minute's worth and refills evenly.
class SimulatedApi {
 public:
  SimulatedApi(const ApiTerms& terms, int most_at_once, TimePoint now)
      : terms_(terms),
        room_(most_at_once),
        requests_(terms.requests_per_minute),
        tokens_(terms.tokens_per_minute),
        filled_(now) {}

  // Starts a call, and returns its tokens. Returns nothing if the call is throttled.
  std::optional<TokenCounts> Start(const Job& job, TimePoint now);
  void Finish() { ++room_; }

  [[nodiscard]] const TokenPrices& prices() const { return terms_.prices; }

 private:
  ApiTerms terms_;
  int room_;
  double requests_;
  double tokens_;
  TimePoint filled_;
  PrefixCache prefixes_;
};

}  // namespace spillway::simulator
