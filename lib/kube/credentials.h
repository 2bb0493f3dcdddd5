#pragma once

#include <mutex>
#include <string>

#include "lib/kube/config.h"

namespace spillway::kube {

// Keeps a Config's credentials fresh: rereads a token file every minute, and reruns a plugin when what it
// gave expires. Safe to share between threads.
class Credentials {
 public:
  struct Current {
    Peer server;  // With the client certificate, if there is one.
    std::string token;

    bool operator==(const Current&) const = default;
  };

  explicit Credentials(Config config) : config_(std::move(config)) {}

  Result<Current> Get(TimePoint now);
  // Notes that the server refused `refused`, so that the next Get looks again.
  void Reject(const Current& refused);

 private:
  Result<> Refresh(TimePoint now);

  const Config config_;
  std::mutex mutex_;
  Current current_;
  TimePoint expires_;
};

}  // namespace spillway::kube
