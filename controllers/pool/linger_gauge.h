#pragma once

#include <map>
#include <optional>
#include <string>

#include "planner/rollout/packing.h"

namespace spillway {

// Measures how long an autoscaler keeps a pool's empty nodes. Those nodes are billed until they go, whatever
// the pool's `linger` says.
class LingerGauge {
 public:
  // Call at each pass. If a node has just gone, and had stayed empty clearly longer than `pool` allows for,
  // returns how long it stayed.
  std::optional<Seconds> Watch(const NodePool& pool, const PoolState& state, TimePoint now);

 private:
  std::map<std::string, TimePoint> empty_since_;  // When each empty node became empty, by name.
};

}  // namespace spillway
