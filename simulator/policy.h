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

  // The fleet that it would want for a steady `rate`. A run starts with that.
  virtual Plan Start(double rate, Market& market, TimePoint now) = 0;
  // The first second that the next observation should have, unless that is the first after the last one's.
  [[nodiscard]] virtual std::optional<int64_t> since() const { return std::nullopt; }
  virtual Plan Decide(const Observation& observation, Market& market, TimePoint now) = 0;
  [[nodiscard]] virtual Seconds interval() const = 0;
  // What its requests wait in.
  virtual std::unique_ptr<Router> MakeRouter(Dispatcher::Sink& sink, TimePoint now) {
    return MakeDeadlineRouter(sink, now);
  }
};

// The shipped planner.
std::unique_ptr<Policy> MakeSpillwayPolicy(const Scenario& scenario, size_t service);

}  // namespace spillway::simulator
