#pragma once

#include <optional>
#include <string>

#include "planner/forecast/deliveries.h"
#include "planner/forecast/demand.h"
#include "planner/forecast/gateway_reports.h"
#include "planner/forecast/stalls.h"

namespace spillway {

// The user's own Deployment, which serves in mode Recommend.
struct ObservedDeployment {
  std::string name;
  std::string selector;
  Resources requests;  // For each pod.
  int replicas = 0;
};

// A service as it is at one moment.
struct Observation {
  std::optional<Statistics> statistics;  // Absent if any gateway could not be asked.
  ReadyReplicas ready;
  int priority = 0;                         // Of the service's pods.
  std::map<std::string, int> packed_nodes;  // How many each pool needs for all services, where that is known.
  std::map<std::string, int> refused;  // The pods that a group has, if the cluster will not let it have more.
  std::optional<ObservedDeployment> user_deployment;
  // By group: the replicas on working nodes that have been not Ready for longer than a restart takes.
  std::map<std::string, int> unready;
  std::optional<std::set<std::string>> gateways;  // The names of their pods.
};

// What all observations so far have shown.
struct Evidence {
  GatewayReports reports;
  Demand demand{1s, 1s};
  Deliveries deliveries;
  Stalls stalls;

  // A service that can afford only a part of a node must leave when its neighbour does, and could follow that
  // one from pool to pool. So each time, it plans as if alone for twice as long.
  Seconds wariness = 15min;
  TimePoint wary_until;
  // A service that has used up its cost limit plans only what it could keep for a whole hour, until then.
  TimePoint paced_until;
};

}  // namespace spillway
