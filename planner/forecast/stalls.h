#pragma once

#include <map>
#include <string>

#include "planner/forecast/deliveries.h"

namespace spillway {

// Watches for groups of which no replica becomes Ready, such as for a bad image. Their nodes would be paid
// for in vain.
class Stalls {
 public:
  // Call at each decision, with the groups that were planned until now.
  void Watch(const Catalog& catalog, const Deliveries& deliveries, const std::vector<Group>& groups,
             const ReadyReplicas& ready, TimePoint now);

  // Whether `group` has no Ready replica, and its variant has lately failed to start on its pool.
  [[nodiscard]] bool IsStalled(const Group& group, const ReadyReplicas& ready) const;

 private:
  // A group that has no Ready replica yet.
  struct Wait {
    std::string variant;
    std::string pool;
    TimePoint since;
    TimePoint planned;  // When it was last in the plan.
    bool stalled = false;
  };

  std::map<std::string, Wait, std::less<>> waits_;  // By group.
};

}  // namespace spillway
