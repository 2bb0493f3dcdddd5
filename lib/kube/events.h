#pragma once

#include <map>
#include <mutex>
#include <string>

#include "lib/kube/client.h"

namespace spillway::kube {

// The object that an Event is about.
struct Subject {
  std::string api_version = kApiVersion;
  std::string kind;
  std::string ns;
  std::string name;
  std::string uid;
};

struct Event {
  bool warning = false;
  std::string reason;  // One CamelCase word.
  std::string note;    // Cut to the API's 1 kB.
};

// Writes the Events that `kubectl describe` shows. Safe to call from any thread.
class Events {
 public:
  // `instance` names this process, such as by its pod.
  Events(Client& client, std::string instance) : client_(client), instance_(std::move(instance)) {}

  // Writes an Event, blocking until it is written. If it repeats the subject's last Event with that reason,
  // only the count is raised, and is written at most every ten minutes. A failure is only logged, since
  // nothing depends on an Event.
  void Record(const Subject& subject, const Event& event, TimePoint now);

 private:
  // An Event that has been written, and how often it has occurred.
  struct Series {
    std::string name;
    std::string note;
    int count = 0;
    TimePoint written;
  };

  std::optional<Series> Count(const std::string& key, const Subject& subject, const Event& event,
                              TimePoint now);
  Result<Json> Write(const Subject& subject, const Event& event, const Series& series);

  Client& client_;
  const std::string instance_;
  std::mutex mutex_;
  std::map<std::string, Series> series_;
  TimePoint pruned_;
};

}  // namespace spillway::kube
