#pragma once

#include <memory>

#include "planner/service_planner.h"
#include "simulator/router.h"
#include "simulator/scenario.h"

namespace spillway::simulator {

// Decides one service's fleet in a simulation.
class Policy {
 public:
  virtual ~Policy() = default;

  // Returns the fleet that the policy wants for a steady `rate`. A run starts with that fleet.
  virtual Plan Start(double rate, Market& market, TimePoint now) = 0;
  // The second at which the next observation's statistics should start. Nullopt means just after those of
  // the previous observation.
  [[nodiscard]] virtual std::optional<int64_t> since() const { return std::nullopt; }
  virtual Plan Decide(const Observation& observation, Market& market, TimePoint now) = 0;
  [[nodiscard]] virtual Seconds interval() const = 0;
  // What the last decision expected, if the policy forecasts.
  [[nodiscard]] virtual std::optional<Prospect> prospect() const { return std::nullopt; }
  // Makes the router in which the service's requests wait.
  virtual std::unique_ptr<Router> MakeRouter(Dispatcher::Sink& sink, TimePoint now) {
    return MakeDeadlineRouter(sink, 0s, now);
  }
};

// A policy that runs Spillway's real planner.
std::unique_ptr<Policy> MakeSpillwayPolicy(const Scenario& scenario, size_t service);

}  // namespace spillway::simulator
