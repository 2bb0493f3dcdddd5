#pragma once

#include <map>
#include <set>
#include <string>

#include "controllers/cluster.h"
#include "controllers/pool/scale_target.h"
#include "planner/rollout/packing.h"

namespace spillway {

// A snapshot of a node pool for the packing, with the Kubernetes objects behind the names in `state`.
struct PoolSurvey {
  PoolState state;
  std::map<std::string, std::string> machines;     // Machine names, by node name.
  std::map<std::string, std::string> deployments;  // API paths of Deployments, by group.
  std::set<std::string> lost;                      // Nodes that are not Ready, and no longer starting.
  int ready_nodes = 0;
  Resources allocatable;  // The least that any Ready node has, net of DaemonSets. Empty if there is none.

  // Whether `pod` belongs in the survey. A deleted pod on a lost node does not: it stays in the API until its
  // kubelet answers, which will never happen.
  [[nodiscard]] bool Counts(const PodObject& pod) const {
    return !pod.terminating || !lost.contains(pod.node);
  }
  // The number of nodes that exist or are on order.
  [[nodiscard]] int nodes() const { return std::max(state.count, static_cast<int>(state.nodes.size())); }
};

// Surveys `pool`, which must be a valid node pool. `target` is null if the pool has no scale target, or the
// target could not be read. `drifted` names a node to empty, if there is one.
PoolSurvey Survey(const Cluster& cluster, const PoolObject& pool, const ScaleTarget* target,
                  std::string_view drifted, TimePoint now);

}  // namespace spillway
