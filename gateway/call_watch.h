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
  // Stops watching a call, and returns it. Call just before Dispatcher::Complete.
  std::shared_ptr<BackendCall> Remove(CallId call);
  // Call about once a second.
  void Sweep();

 private:
  // A call in flight, and what the last sweep saw of it.
  struct Watched {
    std::shared_ptr<BackendCall> call;
    Seconds timeout{};
    TimePoint due;         // When to ask next whether to keep waiting.
    TimePoint progressed;  // When the call last made progress.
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
