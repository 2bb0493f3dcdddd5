#pragma once

#include "planner/market/node_bill.h"
#include "planner/search/search_input.h"
#include "planner/search/warm_pool.h"

namespace spillway {

// The groups and endpoints to run next, on the way to the fleet that the search wants.
struct Step {
  Plan plan;
  bool needs_room = false;  // Whether a rollout is stuck on a full pool or at the cost limit.
  bool stalled = false;     // Whether a group is cut to one replica, since none has become Ready.
};

// Works out the next safe step from the running plan, with one method for each mode. It changes
// nothing. The caller must hold the market's turn.
struct NextStep {
  // A step toward `fleet`. `is_informed` is false if the fleet was kept for lack of statistics.
  [[nodiscard]] Step Manage(const Fleet& fleet, bool is_informed) const;
  // A step for Hold mode: the running plan, less what the cost limit and other services' need for concurrency
  // take from it.
  [[nodiscard]] Step Hold() const;
  // A step for Recommend mode, toward the user's own Deployment.
  [[nodiscard]] Step Recommend() const;
  // The plan for `fleet` with its endpoints, as if all of its replicas were Ready.
  [[nodiscard]] Plan OnPaper(const Fleet& fleet) const;

  const Plan& running;
  const SearchInput& input;
  const Evidence& evidence;
  const Observation& observation;
  const WarmPool& warm_pool;
  const NodeBill& node_bill;
  const Market& market;
  TimePoint now;
};

// Cuts each group whose new pods the cluster refuses down to the pods that it has, plus one that goes on
// trying, so that no node is held for the rest.
void CutRefused(std::vector<Group>& groups, const Observation& observation);

}  // namespace spillway
