#pragma once

#include <map>
#include <queue>
#include <random>
#include <vector>

#include "simulator/function.h"
#include "simulator/interference.h"
#include "simulator/observer.h"
#include "simulator/scenario.h"

namespace spillway::simulator {

// The model servers and functions of all services: how long each call really takes, and what it costs.
class SimulatedBackends {
 public:
  // When and how a call in flight will end.
  struct Ending {
    TimePoint time;
    size_t service = 0;
    CallId call = 0;
    Outcome outcome = Outcome::kAnswered;
    int64_t batch = 0;
    double accuracy = 0;
    SimulatedFunction* function = nullptr;  // Null for a call to a replica on a node.
    SimulatedFunction::Instance* instance = nullptr;

    bool operator>(const Ending& other) const { return time > other.time; }
  };

  SimulatedBackends(const Scenario& scenario, Observer& observer, Interference& interference)
      : scenario_(scenario), observer_(observer), interference_(interference), random_(scenario.seed) {}

  void Start(size_t service, const Call& call, TimePoint now);
  [[nodiscard]] TimePoint NextEnd() const { return endings_.empty() ? kNever : endings_.top().time; }
  Ending End();

 private:
  void TurnAway(size_t service, const Call& call, Outcome outcome, TimePoint now);
  Seconds Draw(const Backend& backend, int rows);
  SimulatedFunction& FunctionOf(size_t service, const PlannedEndpoint& endpoint);

  const Scenario& scenario_;
  Observer& observer_;
  Interference& interference_;
  std::mt19937_64 random_;
  std::vector<std::map<std::string, SimulatedFunction>> functions_{scenario_.traces.size()};
  std::map<std::string, int> room_by_pool_;
  std::priority_queue<Ending, std::vector<Ending>, std::greater<>> endings_;
  int64_t batches_ = 0;
};

}  // namespace spillway::simulator
