#pragma once

#include <cstdint>
#include <string_view>

#include "lib/api/plan.h"

namespace spillway::simulator {

// Is told what happens in a simulation. Times count from the start of the trace; a run's first functions are
// warmed just before it. A service is known by its position in the manifests.
class Observer {
 public:
  struct Node {
    std::string_view pool;
    std::string_view name;
    TimePoint ordered;
    TimePoint released;
    double cost = 0;
  };
  struct Batch {
    int64_t id = 0;
    size_t service = 0;
    const Backend* backend = nullptr;
    bool serverless = false;
    bool cold = false;
    int rows = 0;  // Zero if it only keeps an instance warm.
    TimePoint sent;
    TimePoint done;
    Seconds billed{};  // Before rounding.
    double cost = 0;
    double transfer_cost = 0;
  };
  struct Request {
    size_t service = 0;
    uint64_t id = 0;  // Reused once it has finished.
    TimePoint arrived;
    TimePoint finished;
    bool in_time = false;
    int64_t batch = -1;  // Negative if it was refused; then the rest is not set.
    bool spilled = false;
    double accuracy = 0;
  };

  virtual ~Observer() = default;
  // Each of these comes once: when the node is released, the batch is sent and the request is finished.
  virtual void OnNode(const Node& /*node*/) {}
  virtual void OnBatch(const Batch& /*batch*/) {}
  virtual void OnRequest(const Request& /*request*/) {}
  // Comes whenever a plan changes.
  virtual void OnPlan(size_t /*service*/, const Plan& /*plan*/, TimePoint /*now*/) {}
  // Comes about once a simulated minute.
  virtual void OnProgress(double /*done*/) {}
};

}  // namespace spillway::simulator
