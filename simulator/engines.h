#pragma once

#include <map>
#include <queue>

#include "gateway/dispatch/dispatcher.h"
#include "lib/engine/scheduler.h"

namespace spillway::simulator {

// The replicas of all language models, each stepped one iteration at a time.
class SimulatedEngines {
 public:
  // A call that an engine has.
  struct Running {
    size_t service = 0;
    CallId call = 0;
    const Backend* backend = nullptr;
    TimePoint sent;
    TokenCounts tokens;
  };
  // Is told of a call's first token, and then of its last.
  using Listener = std::function<void(const Running& running, bool is_last)>;

  // Every iteration takes `slowdown` times as long as its profile says.
  explicit SimulatedEngines(double slowdown) : slowdown_(slowdown) {}

  void Start(size_t service, const Call& call, Job job, TimePoint now);
  // When the next iteration ends.
  [[nodiscard]] TimePoint NextStep() const { return steps_.empty() ? kNever : steps_.top().first; }
  // Ends that iteration, and begins the engine's next.
  void Step(const Listener& listener);

 private:
  struct Replica {
    Backend backend;
    Scheduler scheduler;
    std::vector<Scheduler::Event> events;  // Of the iteration that is running.
    bool is_running = false;
  };

  void Begin(size_t replica, TimePoint now);

  double slowdown_;
  std::deque<Replica> replicas_;
  std::map<std::string, size_t> by_address_;
  std::vector<Running> calls_;  // By the id of their job.
  std::vector<uint64_t> unused_;
  // The end of each running iteration, with its replica.
  std::priority_queue<std::pair<TimePoint, size_t>, std::vector<std::pair<TimePoint, size_t>>, std::greater<>>
      steps_;
};

}  // namespace spillway::simulator
