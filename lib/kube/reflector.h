#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <stop_token>
#include <string>

#include "lib/kube/client.h"

namespace spillway::kube {

struct WatchTiming {
  Seconds first_backoff = 800ms;
  Seconds max_backoff = 30s;
  // The server sends a bookmark about once a minute, so a longer silence suggests a lost connection.
  Seconds max_silence = 75s;
  Seconds above_doubt = 2s;  // For this long after a watch begins, a Doubt leaves it alone.
};

// Where a collection's objects go.
struct Mirror {
  std::function<void(const std::string& key, const Json& object)> put;
  std::function<void(const std::string& key)> erase;
  // Follows each complete list. An object that is not among `keys` has gone.
  std::function<void(const std::set<std::string>& keys)> listed;
};

// Lets a reader who has reason to think its copy stale cut a watch or a back-off short, from any thread. A
// watch that has gone silent looks like one with no news, and only a new one tells them apart.
class Doubt {
 public:
  void Raise();
  // For the watcher: the source that Raise stops, once `quiet_for` has passed.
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
