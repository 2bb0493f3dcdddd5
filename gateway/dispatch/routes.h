#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "lib/api/inference_service.h"
#include "lib/api/plan.h"
#include "lib/api/spending.h"

namespace spillway {

// Where requests may go, and within what bounds.
struct Routes {
  Objective slo;
  AccuracyBounds accuracy;
  double max_cost_per_hour = kUnlimited;
  Spending spending;  // As the operator last recorded it.
  Plan plan;          // Its groups include the pods of the user's Deployment.
  std::map<std::string, std::vector<std::string>, std::less<>> replicas;  // Ready ones' addresses, by group.
  std::set<std::string> stopping;  // The addresses of replicas that get no new work, and still run.
  // The pods of the service's other gateways, and whether each is Ready.
  std::map<std::string, bool> gateways;
  bool has_nodes = true;  // Whether the service can have replicas at all.
  // Whether a request may spill only once replicas have vouched for its caller.
  bool asks_replicas = false;
  // Whether a request for a language model waits at the gateway until a replica has room for it.
  bool holds_requests = true;
  std::map<std::string, ServerLimits, std::less<>> server_limits;  // By group, as far as they are known.
  bool keep_warm = true;  // False at a gateway that normally leaves dispatching to another.

  size_t max_waiting = 10'000;  // The most late requests that may wait, and the most bulk ones.
  Seconds max_wait = 30s;       // How long a request may wait past its deadline.
  double max_batch_bytes = 16 << 20;

  // Whether the group has a Ready replica.
  [[nodiscard]] bool Serves(const Group& group) const;
  // How long a call may take before it is suspected of hanging, at a back end with that `cold_start`.
  [[nodiscard]] Seconds Timeout(Seconds cold_start = {}) const;
};

// Returns the routes of a service that runs `plan`, with no replicas yet. Endpoints of the plan that the
// service's spec no longer lists are left out.
Routes RoutesOf(const InferenceService& service, Plan plan);

}  // namespace spillway
