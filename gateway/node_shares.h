#pragma once

#include <map>
#include <string>

#include "gateway/metrics.h"

namespace spillway::gateway {

// Divides what a language model's nodes cost among its API keys. Each minute's cost goes to the keys that the
// nodes answered in it, by their tokens. A minute with no answer goes to no key.
class NodeShares {
 public:
  explicit NodeShares(Metrics& metrics) : metrics_(metrics) {}

  void Add(const std::string& key, const TokenCounts& tokens) {
    tokens_[key] += tokens.input - tokens.cached + tokens.output;
  }
  // Counts the time since the last call at `cost_per_hour`. Call about once a second.
  void Advance(double cost_per_hour, TimePoint now);

 private:
  Metrics& metrics_;
  std::map<std::string, double> tokens_;
  double cost_ = 0;
  std::optional<TimePoint> counted_until_;
};

}  // namespace spillway::gateway
