#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/api/capacity_pool.h"

namespace spillway {

// A node pool as it stands. Names only need to be unique.
struct PoolState {
  struct Node {
    std::string name;
    Resources room;  // Allocatable, less what pods that are not replicas request.
    // Whether pods can be scheduled there, now or once it has started, if it is not draining.
    bool open = true;
    bool removable = true;   // False if it has no machine to name, or has someone else's pods or cordon.
    bool draining = false;   // Cordoned by Spillway.
    bool condemned = false;  // Its machine is marked as the next to go.
    bool doomed = false;     // It is lost, or is to go soon. Its replicas are replaced at once.
    // Marked for removal by someone else, so it would go in place of a condemned node.
    bool marked_by_another = false;
    bool counted = true;     // Whether it is one of the scale target's.
    bool registered = true;  // False for a machine that has no Node yet.
  };
  struct Pod {
    std::string name;
    std::string group;
    std::string node;  // Empty while it is pending.
    bool ready = false;
    bool terminating = false;
    int deletion_cost = 0;
  };
  struct Group {
    Resources requests;  // For each pod.
    int planned = 0;
    int replicas = 0;  // In its Deployment.
  };

  std::vector<Node> nodes;  // Those on order too, but not those being deleted.
  std::vector<Pod> pods;
  std::map<std::string, Group> groups;
  int count = 0;  // What the scale target asks for.
};

// The next safe step for a pool. Carry out its members in order, and stop at the first failure.
struct PoolStep {
  std::vector<std::string> uncordon;
  std::vector<std::string> cordon;
  std::map<std::string, int> deletion_costs;  // By pod.
  std::map<std::string, int> replicas;        // By group.
  std::vector<std::string> condemn;           // Nodes that are cordoned and empty.
  int count = 0;

  int needed = 0;  // The nodes that the pool is heading for.
};

// Packs the planned replicas on as few nodes as it can without giving up a Ready one for one that is not.
// Only a pool with a scale target has its nodes condemned and counted. Another's node is cordoned just until
// its replicas have moved, and its autoscaler does the rest. Repeating a step, or stopping part-way through
// one, is harmless.
PoolStep PackPool(const NodePool& pool, const PoolState& state);

// Like PackPool, but orders nodes only for pods that exist, since a quota or a policy may refuse the rest.
PoolStep NextStep(const NodePool& pool, PoolState state);

}  // namespace spillway
