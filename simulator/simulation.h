#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "simulator/service.h"
#include "simulator/tally.h"

namespace spillway::simulator {

using Policies = std::vector<std::unique_ptr<Policy>>;  // One for each service.

// A run that its caller advances, and may change between advances.
class Simulation {
 public:
  Simulation(const Scenario& scenario, Policies policies, Observer& observer, Interference& interference);

  void RunUntil(TimePoint end);
  [[nodiscard]] auto& pools() { return world_.pools; }
  // Call after editing a service of the scenario, or disturbing a pool.
  void Refresh();
  // Stops billing the nodes, and lets the last requests finish unless nothing is serving them.
  void Finish();

 private:
  bool Step(TimePoint end);
  void AdvancePools();

  World world_;
  std::deque<SimulatedService> services_;
  TimePoint next_pool_event_ = kNever;
};

struct RunOptions {
  std::vector<Observer*> observers;
  bool stop_on_failure = false;  // Gives up once an objective can no longer be kept.
};

// Replays every service's trace on a simulated clock. The same scenario always gives the same result.
Summary Simulate(const Scenario& scenario, Policies policies, const RunOptions& options = {});

// Simulates with Spillway's real planner for every service.
Summary Simulate(const Scenario& scenario, const RunOptions& options = {});

}  // namespace spillway::simulator
