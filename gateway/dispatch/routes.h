#pragma once

#include <cmath>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lib/api/inference_service.h"
#include "lib/api/plan.h"
#include "lib/api/spending.h"

namespace spillway {

// One dispatcher's part of what all of them have together.
struct Part {
  double before = 0;  // The parts of the dispatchers that come before it.
  double size = 1;

  // Its part of `count` things. Those of all dispatchers add up to `count`.
  [[nodiscard]] int Of(int count) const {
    return static_cast<int>(std::lround((before + size) * count) - std::lround(before * count));
  }
};

// Where requests may go, and within what bounds.
struct Routes {
  Objective slo;
  AccuracyBounds accuracy;
  double max_cost_per_hour = kUnlimited;
  Spending spending;  // As the operator last recorded it.
  Plan plan;          // Its groups include the pods of the user's Deployment.
  std::map<std::string, std::vector<std::string>, std::less<>> replicas;  // Ready ones' addresses, by group.
  std::set<std::string> stopping;  // The addresses of replicas that get no new work, and still run.
  // The service's other seats, and whether each is Ready.
  std::map<std::string, bool> gateways;
  bool has_nodes = true;  // Whether the service can have replicas at all.
  // Whether a request may spill only once replicas have vouched for its caller.
  bool asks_replicas = false;
  // Whether a request for a language model waits at the gateway until a replica has room for it.
  bool holds_requests = true;
  std::map<std::string, ServerLimits, std::less<>> server_limits;  // By group, as far as they are known.
  bool keep_warm = true;  // True at one dispatcher, which keeps the instances warm for all.
  Part part;              // Of the endpoints' instances.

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
