#pragma once

#include <set>

#include "controllers/objects.h"
#include "lib/kube/client.h"

namespace spillway {

// Nodes of a cluster that are alike, and so would make one CapacityPool.
struct PoolSuggestion {
  struct Node : NodeObject {
    std::set<Json> tolerations;
    Resources capacity;     // The machine's whole size.
    bool has_type = false;  // Whether its instance type is that of a machine.
  };

  std::string name;
  // The name of the nodes' instance type, as a pool's. Several pools have the same if that does not tell
  // their nodes apart.
  std::string type;
  Labels selector;
  std::vector<Node> nodes;
  bool lacks_label =
      false;  // Whether it is one node only because no label tells its size from others of its type.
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
