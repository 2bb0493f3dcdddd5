#pragma once

#include <set>

#include "controllers/objects.h"
#include "lib/kube/client.h"

namespace spillway {

// Nodes of a cluster that are alike, and so would make one CapacityPool.
struct PoolSuggestion {
  struct Node : NodeObject {
    std::set<Json> tolerations;
  };

  std::string name;
  Labels selector;
  std::vector<Node> nodes;
  std::optional<double> price;  // The hourly price of one node, which the user must supply.
};

// Sorts the cluster's Ready nodes into pools, in order of name. Only reads from the cluster.
Result<std::vector<PoolSuggestion>> SuggestPools(kube::Client& client);

// The name of the pool for an instance type such as "c6i.large".
std::string AsPoolName(std::string_view text);

// The CapacityPool manifest for `pool`, which must have a price. Comments in the YAML say how the pool
// relates to the other suggestions in `all`.
std::string ToYaml(const PoolSuggestion& pool, const std::vector<PoolSuggestion>& all);

}  // namespace spillway
