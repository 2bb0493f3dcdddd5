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
  std::optional<double> price;  // Of one node for an hour. Only the user knows it.
};

// Sorts the cluster's Ready nodes into pools, in order of name. It changes nothing.
Result<std::vector<PoolSuggestion>> SuggestPools(kube::Client& client);

// The name of the pool for an instance type such as "c6i.large".
std::string AsPoolName(std::string_view text);

// The CapacityPool for `pool`, which must have a price, with comments on how it stands to `all` the others.
std::string ToYaml(const PoolSuggestion& pool, const std::vector<PoolSuggestion>& all);

}  // namespace spillway
