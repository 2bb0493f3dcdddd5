#pragma once

#include <map>
#include <string>
#include <vector>

#include "planner/market/market.h"
#include "planner/service_config.h"

namespace spillway {

// The longest that a node of the service's may be billed after a plan gives it up.
Seconds LongestRelease(const ServiceConfig& config);

// A service's hourly bill for nodes. A node that a plan gives up is still billed until it has drained,
// lingered and reached its minimum billed time, and for as long after that as it is seen to stay.
class NodeBill {
 public:
  // Continues from a plan that was billed `total`, of which `planned` is for its own replicas.
  NodeBill(double total, const PoolBills& planned, const ServiceConfig& config, TimePoint now);

  // What the bill would be if the plan changed now to one of `planned`.
  [[nodiscard]] double With(const PoolBills& planned, TimePoint now) const;
  // Notes that the plan's bills are `planned` from `now` on. `unneeded` is the price of the nodes that are
  // yet to go from the pools that the service has to itself.
  void Record(const PoolBills& planned, const PoolBills& unneeded, const ServiceConfig& config,
              TimePoint now);

 private:
  // An hourly amount that is billed until some time.
  struct Owed {
    double per_hour = 0;
    TimePoint until;

    [[nodiscard]] double At(TimePoint now) const { return now < until ? per_hour : 0; }
  };
  struct Pool {
    double planned = 0;
    double seen = 0;  // The most that has been planned, less the nodes that have since been seen to go.
    TimePoint raised_at;
    std::vector<Owed> earlier;   // The pool's earlier bills, for nodes that may be used again.
    std::vector<Owed> minimums;  // For nodes that may have gone, and so are billed beside any new ones.
  };

  std::map<std::string, Pool, std::less<>> pools_;
  Owed inherited_;  // The part of the initial `total` that belongs to no known pool.
};

}  // namespace spillway
