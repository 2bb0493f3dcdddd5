#include "simulator/service.h"

#include <utility>

namespace spillway::simulator {
namespace {

constexpr Seconds kLongestWarming = 30min;

}  // namespace

std::string KeyOf(size_t service, const Group& group) { return std::format("{}/{}", service, group.name); }

SimulatedService::SimulatedService(World& world, size_t index, std::unique_ptr<Policy> policy)
    : world_(world),
      index_(index),
      spec_(world.scenario.manifests.services[index]),
      policy_(std::move(policy)),
      arrivals_(world.scenario.Replay(index)) {}

Seconds SimulatedService::Prepare() {
  const Seconds span = std::min<Seconds>(1min, world_.scenario.traces[index_].duration());
  double requests = 0;
  for (Arrivals preview = world_.scenario.Replay(index_); preview.Next() < kStart + span;) ++requests;
  Adopt(policy_->Start(requests / span.count(), world_.market, kStart + epoch_));
  Seconds warming{};
  for (const PlannedEndpoint& endpoint : plan_.endpoints)
    warming = std::max(warming, endpoint.startup + endpoint.network_delay + 2 * spec_.slo.latency);
  return std::min<Seconds>(warming, kLongestWarming);
}

void SimulatedService::Open() {
  router_ = policy_->MakeRouter(*this, Clock());
  next_arrival_ = arrivals_.Next();
  next_plan_ = kStart + policy_->interval();
  Route();
}

bool SimulatedService::Advance() {
  if (world_.now >= next_plan_) return Replan();
  if (world_.now >= next_arrival_) {
    Arrive();
  } else {
    router_->Advance(std::max(Clock(), router_->NextWake()));
  }
  return false;
}

void SimulatedService::Complete(const SimulatedBackends::Ending& ending) {
  ending_ = ending;
  router_->Complete(ending.call, ending.outcome, Clock());
}

void SimulatedService::Route() {
  decltype(Routes::replicas) replicas;
  for (const Group& group : plan_.groups)
    replicas[group.name] = world_.pools.at(group.pool).Ready(KeyOf(index_, group));
  if (!std::exchange(routes_are_stale_, false) && replicas == replicas_) return;
  Routes routes = RoutesOf(spec_, plan_);
  routes.asks_replicas = false;  // Simulated servers answer anyone.
  routes.replicas = replicas_ = std::move(replicas);
  router_->SetRoutes(std::move(routes), Clock());
}

void SimulatedService::Finish(RequestId request, Verdict verdict) {
  Observer::Request record{
      .service = index_, .id = request, .arrived = arrived_[request], .finished = world_.now};
  if (verdict == Verdict::kReply) {
    record.in_time = record.finished - record.arrived <= spec_.slo.latency;
    record.batch = ending_.batch;
    record.spilled = ending_.function != nullptr;
    record.accuracy = ending_.accuracy;
  }
  unused_ids_.push_back(request);
  world_.observer.OnRequest(record);
}

void SimulatedService::Arrive() {
  if (unused_ids_.empty()) {
    unused_ids_.push_back(arrived_.size());
    arrived_.emplace_back();
  }
  Request request{.id = unused_ids_.back(),
                  .arrived = Clock(),
                  .bytes = world_.scenario.request_bytes,
                  .merge_key = spec_.protocol == "Http" ? 0U : 1U};
  unused_ids_.pop_back();
  arrived_[request.id] = std::exchange(next_arrival_, arrivals_.Next());
  world_.interference.OnArrival(index_, request, world_.now);
  router_->Submit(request, Clock());
}

bool SimulatedService::Replan() {
  next_plan_ += policy_->interval();
  if (next_plan_ >= kStart + world_.scenario.duration()) next_plan_ = kNever;
  Observation observation{.statistics = router_->Report(policy_->since().value_or(reported_until_), Clock())};
  reported_until_ = SecondOf(Clock());
  for (const auto& [group, ready] : replicas_) observation.ready[group] = static_cast<int>(ready.size());
  for (const auto& [name, pool] : world_.pools) observation.packed_nodes[name] = pool.needed();
  Plan plan = policy_->Decide(observation, world_.market, Clock());
  if (const std::optional<Prospect> prospect = policy_->prospect())
    world_.observer.OnProspect(index_, *prospect, world_.now);
  if (plan == plan_) return false;
  Adopt(std::move(plan));
  return true;
}

void SimulatedService::Adopt(Plan plan) {
  for (const Group& group : plan_.groups) {
    if (plan.FindGroup(group.name) == nullptr) world_.pools.at(group.pool).Ask(KeyOf(index_, group), {});
  }
  plan_ = std::move(plan);
  for (const Group& group : plan_.groups) {
    world_.pools.at(group.pool)
        .Ask(KeyOf(index_, group),
             {.requests = PodRequests(spec_, group), .replicas = group.replicas, .startup = group.startup});
  }
  routes_are_stale_ = true;
  world_.observer.OnPlan(index_, plan_, world_.now);
}

}  // namespace spillway::simulator
