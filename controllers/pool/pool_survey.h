#pragma once

#include <map>
#include <set>
#include <string>

#include "controllers/cluster.h"
#include "controllers/pool/scale_target.h"
#include "planner/rollout/packing.h"

namespace spillway {

// A node pool as the planner needs it, and the objects that its names stand for.
struct PoolSurvey {
  PoolState state;
  std::map<std::string, std::string> machines;     // By node.
  std::map<std::string, std::string> deployments;  // Paths, by group.
  std::set<std::string> lost;                      // Nodes that are not Ready, and no longer starting.
  int ready_nodes = 0;
  Resources allocatable;  // The least that any Ready node has, net of DaemonSets. Empty if there is none.

  // A pod that is deleted stays until its kubelet answers, which on a lost node is never.
  [[nodiscard]] bool Counts(const PodObject& pod) const {
    return !pod.terminating || !lost.contains(pod.node);
  }
  // That exist or are on order.
  [[nodiscard]] int nodes() const { return std::max(state.count, static_cast<int>(state.nodes.size())); }
};

// `pool` must be a valid pool of nodes. `target` is null if it has none, or that could not be read.
PoolSurvey Survey(const Cluster& cluster, const PoolObject& pool, const ScaleTarget* target, TimePoint now);

}  // namespace spillway
