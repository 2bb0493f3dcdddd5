#pragma once

#include <deque>
#include <map>
#include <string>

#include "lib/api/backoff.h"
#include "planner/catalog.h"
#include "planner/rollout/rollout.h"

namespace spillway {

// Watches how pools deliver a service's replicas: how long they really take, and whether they deliver at all.
class Deliveries {
 public:
  // Call at each decision, with the groups that were planned until now.
  void Watch(const Catalog& catalog, const std::vector<Group>& groups, const ReadyReplicas& ready,
             TimePoint now);

  // The time from ordering a node to a Ready replica of `option`.
  [[nodiscard]] Seconds LeadOf(const Option& option) const;
  // Whether the pool has lately kept the service waiting so long that the plan should go elsewhere.
  [[nodiscard]] bool IsSetAside(const std::string& pool, TimePoint now) const;

 private:
  struct Pool {
    void Watch(int now_ready, int planned, const Option& option, TimePoint now);

    int ready = 0;
    std::deque<TimePoint> awaited;  // When each replica that is not yet Ready was first missed.
    double delay = 1;               // The real lead time divided by the declared one.
    TimePoint moved;                // When a replica last became Ready, or none was awaited.
    Backoff set_aside;              // Runs while IsSetAside is true.
  };

  std::map<std::string, Pool, std::less<>> pools_;
};

}  // namespace spillway
