#pragma once

#include <vector>

#include "gateway/backend_call.h"

namespace spillway::gateway {

// Looks over the calls in flight, and stops those that are not worth waiting for. No call is stopped for its
// age alone: the dispatcher decides, from whether it progresses and whether its replica still answers.
class CallWatch {
 public:
  CallWatch(net::EventLoop& loop, Dispatcher& dispatcher) : loop_(loop), dispatcher_(dispatcher) {}

  void Add(const Call& call, std::shared_ptr<BackendCall> in_flight);
  // Call just before completing the call.
  std::shared_ptr<BackendCall> Remove(CallId call);
  // Call about once a second.
  void Sweep();

 private:
  struct Watched {
    std::shared_ptr<BackendCall> call;
    Seconds timeout{};
    TimePoint due;
    TimePoint progressed;
    size_t received_bytes = 0;
    bool was_paused = false;
  };

  void Look(CallId id, TimePoint now);
  void AskReplica(CallId id);
  void Decide(CallId id, bool is_alive);

  net::EventLoop& loop_;
  Dispatcher& dispatcher_;
  std::vector<Watched> calls_;  // By id.
};

}  // namespace spillway::gateway
