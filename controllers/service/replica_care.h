#pragma once

#include <map>

#include "controllers/cluster.h"
#include "lib/api/backoff.h"
#include "planner/forecast/evidence.h"

namespace spillway {

// Looks after one service's individual replicas. It replaces those that stay unhealthy, and removes stopping
// ones once their calls have ended. Its timers are only in memory, so they restart under a new leader.
class ReplicaCare {
 public:
  ReplicaCare(kube::Client& client, const Cluster& cluster, kube::Events& events, kube::Subject service)
      : client_(client), cluster_(cluster), events_(events), service_(std::move(service)) {}

  // Call at each pass. Returns, for Observation::unready, how many replicas of each group have been unready
  // for too long.
  std::map<std::string, int> Watch(const Plan& plan, const Pods& pods, TimePoint now);
  // Deletes one replica that has stayed unhealthy, if it is time to. Its Deployment makes another.
  Result<> Replace(const Plan& plan, const Pods& pods, const Observation& observation, TimePoint now);
  // Removes the stopping replicas that no gateway uses, from nodes that are being emptied.
  Result<> Release(const Pods& pods, const Observation& observation);

 private:
  // The readiness history of one pod.
  struct Record {
    bool was_ready = false;
    TimePoint unready_since = kNever;
    TimePoint ailing_since = kNever;  // When the pod had been unready for longer than a start takes.
  };

  [[nodiscard]] std::string WhyReplace(const PodObject& pod, const Group& group,
                                       const Observation& observation, TimePoint now) const;

  kube::Client& client_;
  const Cluster& cluster_;
  kube::Events& events_;
  kube::Subject service_;
  std::map<std::string, Record> records_;  // By pod.
  TimePoint replaced_at_;
  Backoff pause_;  // The wait from `replaced_at_` until the next replacement.
};

}  // namespace spillway
