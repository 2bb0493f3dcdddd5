#pragma once

#include <memory>

#include "gateway/dispatch/dispatcher.h"

namespace spillway::simulator {

// Queues requests and sends them to back ends. Each method means the same as in Dispatcher.
class Router {
 public:
  virtual ~Router() = default;
  virtual void SetRoutes(Routes routes, TimePoint now) = 0;
  virtual void Submit(const Request& request, TimePoint now) = 0;
  virtual void Complete(CallId call, Outcome outcome, TimePoint now, const Usage& usage) = 0;
  virtual void NoteFirstToken(CallId /*call*/, TimePoint /*now*/) {}
  [[nodiscard]] virtual TimePoint NextWake() const = 0;
  virtual void Advance(TimePoint now) = 0;
  virtual Statistics Report(int64_t since, TimePoint now) = 0;
};

// A router that runs the gateways' real code: as many Dispatchers as the plan asks for, with their Shares and
// Balancers. Each request takes `cpu` of a dispatcher's processor time, by which the planner sets their
// number.
std::unique_ptr<Router> MakeDeadlineRouter(Dispatcher::Sink& sink, Seconds cpu, TimePoint now);

// The autoscaler baselines' queue, for a plan of one group: first come, first served, in greedy batches, and
// nothing is refused. A language model's request goes at once to the replica that has the fewest.
std::unique_ptr<Router> MakeFirstComeRouter(Dispatcher::Sink& sink, TimePoint now);

}  // namespace spillway::simulator
