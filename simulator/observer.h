#pragma once

#include <cstdint>
#include <string_view>

#include "lib/api/plan.h"
#include "planner/forecast/prospect.h"

namespace spillway::simulator {

// Receives the events of a simulation. Times count from the start of the trace; a run's first functions are
// warmed just before that. A service is identified by its index in the manifests.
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
    int rows = 0;  // Zero if the call only keeps an instance warm.
    TimePoint sent;
    TimePoint done;
    Seconds billed{};  // The billed time, before rounding.
    double cost = 0;
    double transfer_cost = 0;
  };
  struct Request {
    size_t service = 0;
    uint64_t id = 0;  // Reused once the request has finished.
    TimePoint arrived;
    TimePoint finished;
    bool in_time = false;
    // The id of the request's batch. Negative if the request was refused; the fields below are then unset.
    int64_t batch = -1;
    bool spilled = false;
    double accuracy = 0;
    // For a language model: the time from its first token to its last, and its tokens.
    Seconds writing{};
    TokenCounts tokens;

    [[nodiscard]] Timing timing() const {
      return {.latency = finished - arrived - writing,
              .per_token = tokens.output > 1 ? writing / (tokens.output - 1) : 0s};
    }
  };

  virtual ~Observer() = default;
  // Called once for each node when it is released, each batch when it is sent, and each request when it ends.
  // A request to an engine is a batch of its own, which is reported when it ends.
  virtual void OnNode(const Node& /*node*/) {}
  virtual void OnBatch(const Batch& /*batch*/) {}
  virtual void OnRequest(const Request& /*request*/) {}
  // Called whenever a plan changes.
  virtual void OnPlan(size_t /*service*/, const Plan& /*plan*/, TimePoint /*now*/) {}
  // Called at each decision of a policy that forecasts.
  virtual void OnProspect(size_t /*service*/, const Prospect& /*prospect*/, TimePoint /*now*/) {}
  // Called about once a simulated minute.
  virtual void OnProgress(double /*done*/) {}
};

}  // namespace spillway::simulator
