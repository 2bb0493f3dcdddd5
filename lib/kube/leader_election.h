#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <thread>

#include "lib/kube/client.h"

namespace spillway::kube {

// Competes for a Lease on a thread of its own, from construction and again whenever the Lease is lost.
// Destruction releases the Lease, so that a successor need not wait: stop the leader's work first.
class LeaderElection {
 public:
  struct Options {
    std::string ns;
    std::string name;
    std::string identity;
    // Optional: called on the election's thread. It must not block, and may lag behind leading().
    std::function<void(bool leading)> on_change;
    Seconds lease_duration = 15s;
    Seconds renew_deadline = 10s;
    Seconds retry_period = 2s;
  };

  LeaderElection(Client& client, Options options);

  // Whether the Lease was renewed within the deadline. It goes by the clock, so it is already false when a
  // paused process wakes. Ask before each write.
  [[nodiscard]] bool leading() const;

 private:
  void Run(const std::stop_token& stop);
  Result<> Campaign(const std::stop_token& stop);
  [[nodiscard]] bool HeldByAnother(TimePoint now) const;
  void Release();
  Result<> Call(const std::string& method, const Json& lease, const std::stop_token& stop);

  Client& client_;
  const Options options_;
  Json lease_;         // The last reply; null if it was a failure.
  Json record_;        // The last spec that was seen. Even a deleted Lease binds until it expires.
  TimePoint expires_;  // When `record_` expires, by our own clock.
  std::atomic<TimePoint> leads_until_{TimePoint()};
  std::jthread thread_;
};

}  // namespace spillway::kube
