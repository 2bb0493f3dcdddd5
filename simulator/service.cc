#include "simulator/service.h"

#include <utility>

namespace spillway::simulator {
namespace {

constexpr Seconds kLongestWarming = 30min;
// A gateway has no tokenizer, so its estimate of a prompt is off by up to this part.
constexpr double kEstimateError = 0.1;

}  // namespace

std::string KeyOf(size_t service, const Group& group) { return std::format("{}/{}", service, group.name); }

SimulatedService::SimulatedService(World& world, size_t index, std::unique_ptr<Policy> policy)
    : world_(world),
      index_(index),
      spec_(world.scenario.manifests.services[index]),
      policy_(std::move(policy)),
      arrivals_(world.scenario.Replay(index)) {
  if (!spec_.slo.CountsTokens()) return;
  const Lengths& lengths = world.scenario.lengths.at(index);
  jobs_ = lengths.Replay(world.scenario.seed + index);
  drain_ = lengths.Mix().output * spec_.slo.per_token;
}

Seconds SimulatedService::Prepare() {
  const Seconds span = std::min<Seconds>(1min, world_.scenario.traces[index_].duration());
  double requests = 0;
  for (Arrivals preview = world_.scenario.Replay(index_); preview.Next() < kStart + span;) ++requests;
  Adopt(policy_->Start(requests * world_.scenario.RowsOf(index_) / span.count(), world_.market,
                       kStart + epoch_));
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
  if (ending.is_first_token) {
    requests_[request_of_[ending.call]].first_token = world_.now;
    return router_->NoteFirstToken(ending.call, Clock());
  }
  ending_ = ending;
  const bool is_counted = ending.tokens.input > 0;
  router_->Complete(ending.call, ending.outcome, Clock(),
                    {.tokens = ending.tokens, .is_counted = is_counted, .knows_cached = is_counted});
}

void SimulatedService::Send(const Call& call) {
  if (!jobs_) return world_.backends.Start(index_, call, world_.now);
  if (call.id >= request_of_.size()) request_of_.resize(call.id + 1);
  request_of_[call.id] = call.members[0].id;
  world_.backends.Start(index_, call, requests_[call.members[0].id].job, world_.now);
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
  const Unfinished& open = requests_[request];
  Observer::Request record{.service = index_, .id = request, .arrived = open.arrived, .finished = world_.now};
  if (verdict == Verdict::kReply) {
    if (open.first_token != kNever) record.writing = world_.now - open.first_token;
    record.tokens = ending_.tokens;
    record.in_time = spec_.slo.IsKeptBy(record.timing());
    record.batch = ending_.batch;
    record.spilled = ending_.function != nullptr || ending_.api != nullptr;
    record.accuracy = ending_.accuracy;
  }
  unused_ids_.push_back(request);
  world_.observer.OnRequest(record);
}

void SimulatedService::Arrive() {
  if (unused_ids_.empty()) {
    unused_ids_.push_back(requests_.size());
    requests_.emplace_back();
  }
  Request request{.id = unused_ids_.back(),
                  .arrived = Clock(),
                  .rows = world_.scenario.RowsOf(index_),
                  .bytes = world_.scenario.request_bytes,
                  .merge_key = spec_.protocol == "Http" || jobs_ ? 0U : 1U};
  unused_ids_.pop_back();
  Unfinished& open = requests_[request.id] = {.arrived = std::exchange(next_arrival_, arrivals_.Next())};
  if (jobs_) request.work = WorkOf(open.job = jobs_->Next());
  world_.interference.OnArrival(index_, request, world_.now);
  router_->Submit(request, Clock());
}

// What a gateway would know of `job`.
std::shared_ptr<const Work> SimulatedService::WorkOf(const Job& job) {
  const double error = kEstimateError * ((static_cast<double>(random_() >> 11U) * 0x1p-52) - 1);
  const double input = std::max(job.input * (1 + error), job.prefix ? job.prefix->tokens() : 1);
  return std::make_shared<const Work>(
      Work{.input = static_cast<int>(std::ceil(input)), .streams = true, .prefix = job.prefix});
}

bool SimulatedService::Replan() {
  next_plan_ += policy_->interval();
  if (next_plan_ >= kStart + world_.scenario.duration()) next_plan_ = kNever;
  Observation observation{.statistics = router_->Report(policy_->since().value_or(reported_until_), Clock())};
  reported_until_ = SecondOf(Clock());
  for (const auto& [group, ready] : replicas_) observation.ready[group] = static_cast<int>(ready.size());
  for (const auto& [name, pool] : world_.pools) {
    observation.packed_nodes[name] = pool.needed();
    observation.unneeded_nodes[name] = std::max(0, pool.state().count - pool.needed());
  }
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
        .Ask(KeyOf(index_, group), {.requests = PodRequests(spec_, group),
                                    .replicas = group.replicas,
                                    .startup = group.startup,
                                    .drain = drain_});
  }
  routes_are_stale_ = true;
  world_.observer.OnPlan(index_, plan_, world_.now);
}

}  // namespace spillway::simulator
