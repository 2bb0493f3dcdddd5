#pragma once

#include <string>

#include "controllers/cluster.h"

namespace spillway {

// Follows which of a pool's nodes Karpenter finds drifted, as after a change of image. Karpenter does not
// replace a node that has replicas, so those must move first.
class DriftWatch {
 public:
  // The drifted node whose replicas are to move now, or an empty name. All nodes tend to drift at once, so
  // the next is named only when the last has gone. That bounds the cost to one node, even while Karpenter's
  // own budgets keep it from removing any.
  const std::string& NodeToEmpty(kube::Client& client, const Cluster& cluster, const std::string& name,
                                 const NodePool& pool, TimePoint now);

 private:
  std::string node_;
  TimePoint next_look_;
};

}  // namespace spillway
