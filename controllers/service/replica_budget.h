#pragma once

#include <map>
#include <optional>

#include "controllers/children.h"
#include "controllers/cluster.h"
#include "planner/service_config.h"

namespace spillway {

// The disruption budget of one service's replicas. It holds a drain back while the pool's controller starts
// their replacements, and gives way if those do not come. Its timers restart under a new leader.
class ReplicaBudget {
 public:
  explicit ReplicaBudget(const Cluster& cluster) : cluster_(cluster) {}

  // Call at each pass. Returns the budget to have now. There is none while a budget of the user's has its
  // name, or selects a replica.
  std::optional<Child> Review(const ServiceConfig& config, const Plan& plan, const Pods& pods, TimePoint now);
  // Call when passes stop. Has the budget allow one eviction at a time, since nothing would make it give way.
  Result<> Loosen(kube::Client& client, const kube::Subject& subject) const;

 private:
  const Cluster& cluster_;
  std::map<std::string, TimePoint> leaving_since_;  // By pod: since when its node has been closed.
};

}  // namespace spillway
