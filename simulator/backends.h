#pragma once

#include <map>
#include <queue>
#include <random>
#include <vector>

#include "simulator/engines.h"
#include "simulator/function.h"
#include "simulator/hosted_api.h"
#include "simulator/interference.h"
#include "simulator/observer.h"
#include "simulator/scenario.h"

namespace spillway::simulator {

// The model servers and functions of all services: how long each call really takes, and what it costs.
class SimulatedBackends {
 public:
  // When and how a call in flight will end, or will show its first token.
  struct Ending {
    TimePoint time;
    size_t service = 0;
    CallId call = 0;
    Outcome outcome = Outcome::kAnswered;
    int64_t batch = 0;
    double accuracy = 0;
    SimulatedFunction* function = nullptr;  // Null for a call to a replica on a node.
    SimulatedFunction::Instance* instance = nullptr;
    SimulatedApi* api = nullptr;  // Set for a call to one.
    bool is_first_token = false;
    TokenCounts tokens;

    bool operator>(const Ending& other) const {
      return time != other.time ? time > other.time : !is_first_token && other.is_first_token;
    }
  };

  SimulatedBackends(const Scenario& scenario, Observer& observer, Interference& interference)
      : scenario_(scenario), observer_(observer), interference_(interference), random_(scenario.seed) {}

  void Start(size_t service, const Call& call, TimePoint now);
  // Starts a call to a language model, whose request really is `job`.
  void Start(size_t service, const Call& call, const Job& job, TimePoint now);
  [[nodiscard]] TimePoint NextEnd() const {
    return std::min(endings_.empty() ? kNever : endings_.top().time, engines_.NextStep());
  }
  // Returns what happens at that time. It is nothing if only an engine's iteration ends.
  std::optional<Ending> End();

 private:
  void TurnAway(size_t service, const Call& call, Outcome outcome, TimePoint now);
  Seconds Draw(BatchLatency latency);
  void CallApi(size_t service, const Call& call, const Job& job, TimePoint now);
  void StepEngine();
  [[nodiscard]] double TransferCost(const Backend& backend, int rows) const;
  SimulatedFunction& FunctionOf(size_t service, const PlannedEndpoint& endpoint);

  const Scenario& scenario_;
  Observer& observer_;
  Interference& interference_;
  std::mt19937_64 random_;
  std::vector<std::map<std::string, SimulatedFunction>> functions_{scenario_.traces.size()};
  std::map<std::string, int> room_by_pool_;
  SimulatedEngines engines_{scenario_.hardships.slowdown};
  std::map<std::string, SimulatedApi> apis_;  // By pool.
  std::priority_queue<Ending, std::vector<Ending>, std::greater<>> endings_;
  int64_t batches_ = 0;
};

}  // namespace spillway::simulator
