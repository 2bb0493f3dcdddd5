#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>

#include "lib/kube/client.h"

namespace spillway::kube {

// The back-offs and timeouts of a watch.
struct WatchTiming {
  Seconds first_backoff = 800ms;
  Seconds max_backoff = 30s;
  // The server sends a bookmark about once a minute, so a longer silence suggests a lost connection.
  Seconds max_silence = 75s;
  Seconds above_doubt = 2s;  // For this long after a watch begins, a Doubt leaves it alone.
};

// The callbacks through which Reflect keeps a copy of a collection up to date.
struct Mirror {
  std::function<void(const std::string& key, const Json& object)> put;
  std::function<void(const std::string& key)> erase;
  // Called after each complete list. An object that is not among `keys` has been deleted.
  std::function<void(const std::set<std::string>& keys)> listed;
};

// Lets any thread that suspects a stale copy restart the watch, or cut a back-off short. A dead watch looks
// the same as one with no news, and only a new watch tells them apart.
class Doubt {
 public:
  // Interrupts the current watch or back-off, unless its quiet period is still running.
  void Raise();
  // Called by the watcher before each attempt. Returns the source that Raise stops once
  // `quiet_for` has passed.
  std::stop_source Expect(Seconds quiet_for);

 private:
  std::mutex mutex_;
  std::stop_source source_;
  TimePoint heeded_from_;
};

// Lists `collection` and then watches it until `stop`, outlasting every failure. It lists again only when
// the server no longer has the changes that were missed.
void Reflect(Client& client, const std::string& collection, const Mirror& mirror, const WatchTiming& timing,
             Doubt& doubt, const std::stop_token& stop);

}  // namespace spillway::kube
