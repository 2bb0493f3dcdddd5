#include "simulator/engines.h"

namespace spillway::simulator {

void SimulatedEngines::Start(size_t service, const Call& call, Job job, TimePoint now) {
  const Backend& backend = *call.backend;
  const auto [place, is_new] =
      by_address_.try_emplace(backend.pool + '/' + std::string(call.address), replicas_.size());
  if (is_new) {
    const Engine engine = backend.engine.value().SlowedBy(kAsProfiled * slowdown_);
    replicas_.push_back({.backend = backend, .scheduler = Scheduler(engine, backend.concurrency)});
  }
  Replica& replica = replicas_[place->second];

  if (unused_.empty()) {
    unused_.push_back(calls_.size());
    calls_.emplace_back();
  }
  const uint64_t id = unused_.back();
  unused_.pop_back();
  calls_[id] = {.service = service,
                .call = call.id,
                .backend = &replica.backend,
                .sent = now,
                .tokens = {.input = job.input, .output = job.output}};
  replica.scheduler.Add(id, std::move(job));
  if (!replica.is_running) Begin(place->second, now);
}

void SimulatedEngines::Step(const Listener& listener) {
  const auto [now, index] = steps_.top();
  steps_.pop();
  for (const Scheduler::Event& event : replicas_[index].events) {
    calls_[event.id].tokens.cached = event.cached;
    listener(calls_[event.id], event.is_last);
    if (event.is_last) unused_.push_back(event.id);
  }
  Begin(index, now);
}

void SimulatedEngines::Begin(size_t replica, TimePoint now) {
  Replica& engine = replicas_[replica];
  engine.is_running = !engine.scheduler.idle();
  if (engine.is_running) steps_.emplace(now + engine.scheduler.Step(engine.events), replica);
}

}  // namespace spillway::simulator
