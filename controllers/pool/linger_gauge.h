#pragma once

#include <map>
#include <optional>
#include <string>

#include "planner/rollout/packing.h"

namespace spillway {

// Measures how long an autoscaler keeps a pool's empty nodes. They are billed meanwhile, whatever the pool's
// `linger` says.
class LingerGauge {
 public:
  // Call at each pass. Returns the time for a node that has just gone, if that is clearly longer than `pool`
  // allows for.
  std::optional<Seconds> Watch(const NodePool& pool, const PoolState& state, TimePoint now);

 private:
  std::map<std::string, TimePoint> empty_since_;  // By node.
};

}  // namespace spillway
