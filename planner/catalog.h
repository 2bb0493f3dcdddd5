#pragma once

#include <string>
#include <vector>

#include "lib/api/capacity_pool.h"
#include "lib/api/model_profile.h"
#include "lib/api/plan.h"

namespace spillway {

// One way to run a variant on one node pool.
struct Option {
  Group group;       // With no replicas, and the largest batch size that the objective allows.
  size_t pool = 0;   // In Catalog::node_pools.
  int per_node = 1;  // Replicas that fill a node.
  Seconds lead{};    // From ordering a node to a Ready replica.
};

// A variant, pool or endpoint that a service lists and cannot use, with the reason.
struct Rejection {
  enum class Cause : uint8_t {
    kPoolMissing,
    kWrongPool,
    kPoolClosed,
    kAccuracy,
    kOutOfReach,
    kRevision,
    kUnprofiled,
    kDoesNotFit
  };
  Cause cause;
  std::string message;  // Names the cause and the remedy.
};

// A pool or an endpoint that a variant could use, and has no profile for.
struct Gap {
  std::string variant;
  std::string pool;
  std::string endpoint;
  std::optional<PlannedEndpoint> planned;  // How to call the endpoint.
};

// All that a service could run. It changes only with the spec, the pools and the profiles.
struct Catalog {
  std::string revision;  // See Plan::revision.
  std::vector<std::string> node_pools;
  std::vector<Option> options;
  std::vector<PlannedEndpoint> endpoints;  // With no warm count or concurrency granted.
  std::vector<Rejection> rejections;
  std::vector<Gap> gaps;

  // Adds `group` as an option. Returns false, and does not, if it fits no node of its pool.
  bool Add(const InferenceService& service, const Group& group, const NodePool& nodes);
  // The option whose group has this name, or null.
  [[nodiscard]] const Option* Find(std::string_view group) const;
  // The messages of all rejections, or of those for `cause`, joined.
  [[nodiscard]] std::string Explain(std::optional<Rejection::Cause> cause = std::nullopt) const;
};

// Returns the catalog of `service`. `profiles` may include those of other services. A group's name changes
// with anything that changes its pods, so an edit makes a new group, which is rolled out like any other.
Catalog BuildCatalog(const InferenceService& service, const CapacityPools& pools,
                     const std::vector<ModelProfile>& profiles);

// The least accuracy at which a variant may answer every request.
double EnoughAccuracy(const InferenceService& service);

// What one of the group's pods requests, sidecars included.
Resources PodRequests(const InferenceService& service, const Group& group);

}  // namespace spillway
