#pragma once

#include <map>
#include <string>

#include "planner/market/market.h"
#include "simulator/backends.h"
#include "simulator/node_pool.h"

namespace spillway::simulator {

inline constexpr TimePoint kStart{};

// What all simulated services share.
struct World {
  const Scenario& scenario;
  Observer& observer;
  Interference& interference;
  SimulatedBackends backends{scenario, observer, interference};
  std::map<std::string, SimulatedPool, std::less<>> pools;
  Market market;
  TimePoint now = kStart;
};

}  // namespace spillway::simulator
