#include "lib/kube/work_queue.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cmath>

#include "lib/kube/clock.h"

namespace spillway::kube {
namespace {

constexpr Backoff::Schedule kRetries{.first = 100ms, .longest = 30s};

Requeue Attempt(const WorkQueue::Work& work, const std::string& key) {
  try {
    return work(key);
  } catch (const std::exception& error) {
    spdlog::error("working on {}: {}", key, error.what());
    return Requeue::WithBackoff();
  }
}

}  // namespace

void Agenda::Add(const std::string& key, TimePoint due) {
  if (due == kNever) return;
  Entry& entry = entries_[key];
  waiting_.erase({entry.due, key});
  entry.due = std::max(std::min(entry.due, due), entry.rests_until);
  if (!entry.taken) waiting_.emplace(entry.due, key);
}

std::optional<std::string> Agenda::Take(TimePoint now) {
  if (NextDue() > now) return std::nullopt;
  std::string key = waiting_.extract(waiting_.begin()).value().second;
  Entry& entry = entries_.at(key);
  entry.due = kNever;
  entry.taken = true;
  return key;
}

void Agenda::Done(const std::string& key, Requeue requeue, TimePoint now) {
  Entry& entry = entries_.at(key);
  Backoff backoff = requeue.failed ? entry.backoff : Backoff();
  if (requeue.failed) backoff.Fail(now, kRetries);
  const TimePoint due = std::min(entry.due, requeue.failed ? backoff.until() : now + requeue.delay);
  entry = {.rests_until = now + requeue.rest, .backoff = backoff};
  if (due == kNever) entries_.erase(key);
  Add(key, due);
}

void WorkQueue::Add(const std::string& key, Seconds delay) {
  const std::scoped_lock lock(mutex_);
  const TimePoint before = agenda_.NextDue();
  agenda_.Add(key, SteadyNow() + delay);
  if (agenda_.NextDue() < before) changed_.notify_all();
}

void WorkQueue::Start(int workers, const Work& work) {
  for (int i = 0; i < workers; ++i) {
    workers_.emplace_back([this, work](const std::stop_token& stop) {
      while (const std::optional<std::string> key = Await(stop)) {
        const Requeue requeue = Attempt(work, *key);
        const std::scoped_lock lock(mutex_);
        agenda_.Done(*key, requeue, SteadyNow());
        changed_.notify_all();
      }
    });
  }
}

void WorkQueue::Stop() {
  for (std::jthread& worker : workers_) worker.request_stop();
  workers_.clear();
}

std::optional<std::string> WorkQueue::Await(const std::stop_token& stop) {
  // Only one idle worker watches the agenda, or all would wake for every key.
  const std::scoped_lock watching(watch_mutex_);
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    if (std::optional<std::string> key = agenda_.Take(SteadyNow())) return key;
    const TimePoint due = agenda_.NextDue();
    changed_.wait_for(lock, stop, std::min<Seconds>(due - SteadyNow(), 1h),
                      [&] { return agenda_.NextDue() < due; });
  }
  return std::nullopt;
}

}  // namespace spillway::kube
