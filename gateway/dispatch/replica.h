#pragma once

#include <map>
#include <memory>
#include <string>

#include "gateway/dispatch/replica_health.h"

namespace spillway {

// One pod of a group, as the dispatcher knows it.
struct Replica : std::enable_shared_from_this<Replica> {
  std::string address;
  int busy = 0;            // Its calls in flight.
  int answers = 0;         // The calls that it has answered, counted until it is warm.
  int suspects = 0;        // How many of its calls have a request that may have crashed another replica.
  bool routed = true;      // False once it may get no new work.
  bool stuck = false;      // Its calls are long overdue, while its peers answer.
  bool limited = false;    // Its last answer was 429.
  TimePoint silent_since;  // When it last ended a call, or got one while it was idle.
  Backoff rest;            // Keeps the replica out of use after it has failed to take a connection.
  ReplicaHealth health;

  // Whether it does worse than its peers.
  [[nodiscard]] bool IsOut() const { return stuck || health.is_ejected(); }
  // Whether it is routed, and nothing is held against it.
  [[nodiscard]] bool IsSound(TimePoint now) const { return routed && !IsOut() && now >= rest.until(); }
};

using Replicas = std::map<std::string, std::shared_ptr<Replica>>;  // By address.

}  // namespace spillway
