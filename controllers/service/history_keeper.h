#pragma once

#include "controllers/cluster.h"
#include "controllers/service/history_object.h"
#include "lib/api/backoff.h"
#include "planner/service_planner.h"

namespace spillway {

// Keeps a planner's history and the stored one the same. Planning goes on whatever happens here: a failure is
// an Event, and is tried again later.
class HistoryKeeper {
 public:
  HistoryKeeper(kube::Client& client, const Cluster& cluster, kube::Events& events, kube::Subject service)
      : client_(client), cluster_(cluster), events_(events), service_(std::move(service)) {}

  // Call before each decision. Gives `planner` the stored history, at first and after an import.
  void Load(ServicePlanner& planner, TimePoint now);
  // Call after each decision. Stores the planner's history, a few times an hour.
  void Save(ServicePlanner& planner, TimePoint now);

 private:
  void NoteFailure(const Error& error, TimePoint now);

  kube::Client& client_;
  const Cluster& cluster_;
  kube::Events& events_;
  kube::Subject service_;
  // The version of the object that the planner knows, or empty if there is none. Absent until it has been
  // read.
  std::optional<std::string> version_;
  std::string import_read_;  // The version at which the cache last showed an import.
  TimePoint save_at_ = kNever;
  Backoff failures_;
};

}  // namespace spillway
