#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "lib/api/statistics.h"
#include "planner/rollout/rollout.h"

namespace spillway {

// The user's own Deployment, as the cluster has it.
struct ObservedDeployment {
  std::string name;
  std::string selector;
  Resources requests;  // For each pod.
  int replicas = 0;
};

// What the operator sees of a service at one moment.
struct Observation {
  std::optional<Statistics> statistics;  // Absent if any gateway could not be asked.
  ReadyReplicas ready;
  std::string approved;                      // The value of kApproveAnnotation.
  std::optional<double> node_cost_per_hour;  // Its part of what the real nodes cost, if known.
  int priority = 0;                          // Of the service's pods.
  // By pool: the nodes that the replicas of all services need, where that is known.
  std::map<std::string, int> packed_nodes;
  std::map<std::string, int> unneeded_nodes;  // By pool: those that it has beyond these, which are yet to go.
  // By group, for groups whose new pods the cluster refuses: the number of pods that the group has.
  std::map<std::string, int> refused;
  std::optional<ObservedDeployment> user_deployment;
  // The groups whose Deployment is gone and cannot be made again, since their template has been edited.
  std::set<std::string> lost;
  // By group: the replicas on working nodes that have been not Ready for longer than a restart takes.
  std::map<std::string, int> unready;
  std::optional<std::set<std::string>> gateways;  // The names of the gateway pods, if known.
};

}  // namespace spillway
