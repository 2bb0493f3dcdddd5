#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "lib/api/backoff.h"

namespace spillway::kube {

// When a key that has just been worked on is due again.
struct Requeue {
  static Requeue Never() { return {}; }
  static Requeue After(Seconds delay) { return {.delay = delay}; }
  // After 100 ms, doubling with each failure in a row up to 30 s.
  static Requeue WithBackoff() { return {.failed = true}; }

  Seconds delay{kUnlimited};
  bool failed = false;
  Seconds rest{};  // For this long the key is not worked on, whatever makes it due.
};

// Which key is next: the logic of a WorkQueue, with no threads and no clock.
class Agenda {
 public:
  // Schedules `key` for `due`, or keeps its earlier time. A key that has been taken is not handed out again
  // until Done is called.
  void Add(const std::string& key, TimePoint due);
  // Takes the key that has been due for longest, or returns nullopt if none is due.
  std::optional<std::string> Take(TimePoint now);
  // Ends the work on a key that Take returned, and schedules it again as `requeue` says.
  void Done(const std::string& key, Requeue requeue, TimePoint now);

  [[nodiscard]] TimePoint NextDue() const { return waiting_.empty() ? kNever : waiting_.begin()->first; }

 private:
  struct Entry {
    TimePoint due = kNever;
    bool taken = false;
    TimePoint rests_until;
    Backoff backoff;
  };

  std::map<std::string, Entry> entries_;
  std::set<std::pair<TimePoint, std::string>> waiting_;
};

// Runs `work` on keys as they fall due, never on one key in two threads at once. Safe to call from any
// thread. An exception from `work` is logged and counts as a failure, so one bad object stops no other.
class WorkQueue {
 public:
  using Work = std::function<Requeue(const std::string& key)>;

  // Keys may be added before Start.
  void Add(const std::string& key, Seconds delay = {});
  void Start(int workers, const Work& work);
  // Waits for the work in hand, and keeps the other keys for a later Start. Destruction waits likewise.
  void Stop();

 private:
  std::optional<std::string> Await(const std::stop_token& stop);

  std::mutex watch_mutex_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  Agenda agenda_;
  std::vector<std::jthread> workers_;
};

}  // namespace spillway::kube
