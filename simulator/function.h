#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "lib/api/plan.h"

namespace spillway::simulator {

// One serverless endpoint: its instances, their cold starts and expiry, and its provider's bill.
class SimulatedFunction {
 public:
  struct Instance {
    int calls = 0;
    TimePoint ready;
    TimePoint paid_until;
    TimePoint last_used;
  };
  struct Invocation {
    Instance* instance = nullptr;
    bool cold = false;
    TimePoint done;  // When the answer reaches the caller.
    // The billed time before rounding. Under PerInstance billing, only time that no other call has paid for.
    Seconds billed{};
    double cost = 0;
  };

  // `pool_room` counts the instances that the pool has left, and is shared with its other endpoints.
  SimulatedFunction(PlannedEndpoint terms, int limit, int& pool_room)
      : terms_(std::move(terms)), limit_(limit), pool_room_(pool_room) {}

  // Starts a call that runs for `running`. Returns nullopt if the call is throttled.
  std::optional<Invocation> Invoke(Seconds running, TimePoint now);
  void Finish(Instance& instance, TimePoint now);

 private:
  Instance& Wake(TimePoint now);

  PlannedEndpoint terms_;
  int limit_;
  int& pool_room_;
  int busy_ = 0;
  std::deque<Instance> instances_;
  std::vector<Instance*> open_;  // Busy instances that have a slot to spare.
  std::deque<Instance*> idle_;   // The longest unused first.
  std::vector<Instance*> expired_;
};

}  // namespace spillway::simulator
