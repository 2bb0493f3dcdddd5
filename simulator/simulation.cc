#include "simulator/simulation.h"

#include <algorithm>

namespace spillway::simulator {
namespace {

class Broadcast final : public Observer {
 public:
  explicit Broadcast(std::vector<Observer*> observers) : observers_(std::move(observers)) {}

  void OnNode(const Node& node) override {
    for (Observer* observer : observers_) observer->OnNode(node);
  }
  void OnBatch(const Batch& batch) override {
    for (Observer* observer : observers_) observer->OnBatch(batch);
  }
  void OnRequest(const Request& request) override {
    for (Observer* observer : observers_) observer->OnRequest(request);
  }
  void OnPlan(size_t service, const Plan& plan, TimePoint now) override {
    for (Observer* observer : observers_) observer->OnPlan(service, plan, now);
  }
  void OnProspect(size_t service, const Prospect& prospect, TimePoint now) override {
    for (Observer* observer : observers_) observer->OnProspect(service, prospect, now);
  }
  void OnProgress(double done) override {
    for (Observer* observer : observers_) observer->OnProgress(done);
  }

 private:
  std::vector<Observer*> observers_;
};

}  // namespace

Simulation::Simulation(const Scenario& scenario, Policies policies, Observer& observer,
                       Interference& interference)
    : world_{.scenario = scenario, .observer = observer, .interference = interference} {
  for (const auto& [name, pool] : scenario.manifests.pools) {
    if (pool.nodes)
      world_.pools.try_emplace(name, name, *pool.nodes, scenario.hardships, observer, interference);
  }
  Seconds warming{};
  for (std::unique_ptr<Policy>& policy : policies) {
    warming =
        std::max(warming, services_.emplace_back(world_, services_.size(), std::move(policy)).Prepare());
  }
  for (auto& [name, pool] : world_.pools) {
    pool.Advance(kStart);
    pool.Begin();
  }
  world_.now = kStart - warming;
  for (SimulatedService& service : services_) service.Open();
  AdvancePools();
}

void Simulation::RunUntil(TimePoint end) {
  while (Step(end)) {
  }
}

void Simulation::Refresh() {
  for (SimulatedService& service : services_) service.NoteEdit();
  AdvancePools();
}

void Simulation::Finish() {
  for (auto& [name, pool] : world_.pools) pool.Close(world_.now);
  next_pool_event_ = kNever;
  const TimePoint give_up = world_.now + 1min;
  while (!std::ranges::all_of(services_, &SimulatedService::idle) &&
         (world_.now < give_up || world_.backends.NextEnd() != kNever)) {
    Step(world_.now + 1s);
  }
}

// Handles the next event, or returns false with the clock at `end` if there is none before then.
bool Simulation::Step(TimePoint end) {
  SimulatedService* due = nullptr;
  TimePoint next = std::min({end, world_.backends.NextEnd(), next_pool_event_});
  for (SimulatedService& service : services_) {
    if (const TimePoint time = service.NextEvent(); time < next)
      std::tie(due, next) = std::pair(&service, time);
  }
  world_.now = std::max(world_.now, next);
  if (due != nullptr) {
    if (due->Advance()) AdvancePools();
  } else if (next == world_.backends.NextEnd()) {
    if (const auto ending = world_.backends.End()) services_[ending->service].Complete(*ending);
  } else if (next == next_pool_event_) {
    AdvancePools();
  } else {
    return false;
  }
  return true;
}

void Simulation::AdvancePools() {
  next_pool_event_ = kNever;
  for (auto& [name, pool] : world_.pools) {
    pool.Advance(world_.now);
    next_pool_event_ = std::min(next_pool_event_, pool.NextEvent());
  }
  for (SimulatedService& service : services_) service.Route();
}

Summary Simulate(const Scenario& scenario, Policies policies, const RunOptions& options) {
  Tally tally(scenario);
  std::vector<Observer*> observers = options.observers;
  observers.push_back(&tally);
  Broadcast observer(observers);
  Interference none;
  Simulation simulation(scenario, std::move(policies), observer, none);
  const Seconds duration = scenario.duration();
  for (Seconds done{}; done < duration;) {
    done = std::min<Seconds>(duration, done + 1min);
    simulation.RunUntil(kStart + done);
    observer.OnProgress(done / duration);
    if (options.stop_on_failure && tally.HasFailed()) return tally.Summarize();
  }
  simulation.Finish();
  return tally.Summarize();
}

Summary Simulate(const Scenario& scenario, const RunOptions& options) {
  Policies policies;
  for (size_t service = 0; service < scenario.traces.size(); ++service)
    policies.push_back(MakeSpillwayPolicy(scenario, service));
  return Simulate(scenario, std::move(policies), options);
}

}  // namespace spillway::simulator
