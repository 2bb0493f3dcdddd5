#pragma once

#include <deque>
#include <memory>

#include "lib/api/engine.h"
#include "lib/engine/prefix_cache.h"

namespace spillway {

// A request as it really is. Only a trace or a load generator knows `output` in advance.
struct Job {
  int input = 1;
  int output = 1;
  std::shared_ptr<const Prefix> prefix;  // Null if it shares its start with no other.
};

// Runs an engine one iteration at a time, by vLLM's rules. Running requests go first. Waiting ones start in
// order, while the iteration has tokens left and the whole prompt fits the cache. No room is kept for output:
// when the cache fills, the newest request is preempted, and read again later.
//
// The simulator's replicas are these, and the profiler fits an Engine by replaying its measurements on one.
class Scheduler {
 public:
  // What an iteration did for one job, beyond giving it a token.
  struct Event {
    uint64_t id = 0;
    bool is_first = false;  // Its first token has come.
    bool is_last = false;
    int cached = 0;  // The tokens of its prompt that the cache had.
  };

  Scheduler(const Engine& engine, int slots) : engine_(engine), slots_(slots) {}

  void Add(uint64_t id, Job job) { waiting_.push_back({.id = id, .job = std::move(job)}); }
  void Cancel(uint64_t id);
  // Runs an iteration, and returns how long it takes. `events` is set to what happens at its end.
  Seconds Step(std::vector<Event>& events);

  [[nodiscard]] bool idle() const { return running_.empty() && waiting_.empty(); }
  [[nodiscard]] size_t running() const { return running_.size(); }
  [[nodiscard]] size_t waiting() const { return waiting_.size(); }
  // The output tokens so far of a job that has not ended.
  [[nodiscard]] int Written(uint64_t id) const;

 private:
  struct Entry {
    uint64_t id = 0;
    Job job;
    int written = 0;  // Its output when it last began, or began to decode.
    int unread = 0;   // Prompt tokens that are still to be prefilled. Zero once it decodes.
    int cached = 0;
    int64_t decodes_from = 0;  // The iteration that finished its prefill.
  };

  [[nodiscard]] int WrittenBy(const Entry& entry) const;
  [[nodiscard]] double Used() const { return unshared_ + prefixes_.held(); }
  bool StartNext();
  void Prefill(Entry& entry, IterationLoad& load, double budget, std::vector<Event>& events);
  void Finish(std::vector<Event>& events);
  Entry Remove(size_t position);

  Engine engine_;
  int slots_;
  std::deque<Entry> waiting_;
  std::vector<Entry> running_;  // Oldest first. Only the last can be in its prefill.
  PrefixCache prefixes_;
  int64_t iteration_ = 0;
  int64_t next_end_ = 0;  // No job ends before this iteration.
  int decoding_ = 0;
  double context_ = 0;
  double unshared_ = 0;  // The tokens in the cache that are in no block of `prefixes_`.
};

}  // namespace spillway
