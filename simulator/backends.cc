#include "simulator/backends.h"

#include <cmath>
#include <numbers>

#include "planner/catalog.h"

namespace spillway::simulator {

void SimulatedBackends::Start(size_t service, const Call& call, TimePoint now) {
  const Backend& backend = *call.backend;
  Observer::Batch batch{.service = service,
                        .backend = &backend,
                        .serverless = call.endpoint != nullptr,
                        .rows = call.rows,
                        .sent = now};
  Interference::Fate fate{.running = Draw(LatencyAt(backend.batches, std::max(call.rows, 1)))};
  interference_.OnCall(service, call, fate, now);
  if (fate.running == 0s) return TurnAway(service, call, fate.outcome, now);
  Ending ending{.time = now + fate.running,
                .service = service,
                .call = call.id,
                .outcome = fate.outcome,
                .accuracy = backend.accuracy};
  if (call.endpoint != nullptr) {
    SimulatedFunction& function = FunctionOf(service, *call.endpoint);
    const std::optional<SimulatedFunction::Invocation> invocation = function.Invoke(fate.running, now);
    if (!invocation) return TurnAway(service, call, Outcome::kThrottled, now);
    batch.cold = invocation->cold;
    batch.billed = invocation->billed;
    batch.cost = invocation->cost;
    ending.time = invocation->done;
    ending.function = &function;
    ending.instance = invocation->instance;
  }
  batch.transfer_cost = TransferCost(backend, std::max(call.rows, 1));
  ending.batch = batch.id = batches_++;
  batch.done = ending.time;
  observer_.OnBatch(batch);
  endings_.push(ending);
}

void SimulatedBackends::Start(size_t service, const Call& call, const Job& job, TimePoint now) {
  call.endpoint == nullptr ? engines_.Start(service, call, job, now) : CallApi(service, call, job, now);
}

void SimulatedBackends::CallApi(size_t service, const Call& call, const Job& job, TimePoint now) {
  const PlannedEndpoint& endpoint = *call.endpoint;
  const ServerlessPool& pool = scenario_.manifests.pools.at(endpoint.pool).serverless.value();
  SimulatedApi& api = apis_
                          .try_emplace(endpoint.pool, pool.api.value(),
                                       scenario_.hardships.throttle.value_or(pool.max_concurrency), now)
                          .first->second;
  const std::optional<TokenCounts> tokens = api.Start(job, now);
  if (!tokens) return TurnAway(service, call, Outcome::kThrottled, now);

  const auto& [first, later] = endpoint.api_speed.value();
  const TimePoint first_token = now + Draw({.p50 = first.p50, .p99 = first.p99});
  const TimePoint done = first_token + ((job.output - 1) * Draw({.p50 = later.p50, .p99 = later.p99}));
  observer_.OnBatch({.id = batches_,
                     .service = service,
                     .backend = &endpoint,
                     .serverless = true,
                     .rows = 1,
                     .sent = now,
                     .done = done,
                     .cost = api.prices().Of(*tokens) + endpoint.tariff.per_call,
                     .transfer_cost = TransferCost(endpoint, 1)});
  endings_.push({.time = first_token, .service = service, .call = call.id, .is_first_token = true});
  endings_.push({.time = done,
                 .service = service,
                 .call = call.id,
                 .batch = batches_++,
                 .accuracy = endpoint.accuracy,
                 .api = &api,
                 .tokens = *tokens});
}

void SimulatedBackends::StepEngine() {
  const TimePoint now = engines_.NextStep();
  engines_.Step([&](const SimulatedEngines::Running& running, bool is_last) {
    const Backend& backend = *running.backend;
    if (is_last) {
      observer_.OnBatch({.id = batches_,
                         .service = running.service,
                         .backend = &backend,
                         .rows = 1,
                         .sent = running.sent,
                         .done = now,
                         .transfer_cost = TransferCost(backend, 1)});
    }
    endings_.push({.time = now,
                   .service = running.service,
                   .call = running.call,
                   .batch = is_last ? batches_++ : 0,
                   .accuracy = backend.accuracy,
                   .is_first_token = !is_last,
                   .tokens = running.tokens});
  });
}

double SimulatedBackends::TransferCost(const Backend& backend, int rows) const {
  if (scenario_.request_bytes == 0) return 0;
  return scenario_.manifests.pools.at(backend.pool).price_per_gb_transferred * rows *
         scenario_.request_bytes / scenario_.rows_per_request / kBytesPerGB;
}

void SimulatedBackends::TurnAway(size_t service, const Call& call, Outcome outcome, TimePoint now) {
  const Seconds delay = call.endpoint == nullptr ? 0s : call.endpoint->network_delay;
  endings_.push({.time = now + delay + 1ms, .service = service, .call = call.id, .outcome = outcome});
}

std::optional<SimulatedBackends::Ending> SimulatedBackends::End() {
  if (endings_.empty() || engines_.NextStep() < endings_.top().time) {
    StepEngine();
    return std::nullopt;
  }
  Ending ending = endings_.top();
  endings_.pop();
  if (ending.is_first_token) return ending;
  if (ending.api != nullptr) ending.api->Finish();
  if (ending.function != nullptr) ending.function->Finish(*ending.instance, ending.time);
  interference_.OnEnding(ending.service, ending.call, ending.outcome, ending.time);
  return ending;
}

Seconds SimulatedBackends::Draw(BatchLatency latency) {
  const Hardships& hardships = scenario_.hardships;
  if (hardships.p99_over_p50) latency.p99 = latency.p50 * *hardships.p99_over_p50;
  // The standard distributions differ between libraries, and a seed must give the same run everywhere.
  const auto uniform = [&] { return static_cast<double>((random_() >> 11U) + 1) * 0x1p-53; };
  const auto normal = [&] {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  };
  return PerformanceModel{.correction = {.slowdown = hardships.slowdown}}.Draw(latency, normal);
}

SimulatedFunction& SimulatedBackends::FunctionOf(size_t service, const PlannedEndpoint& endpoint) {
  if (const auto known = functions_[service].find(endpoint.name); known != functions_[service].end())
    return known->second;
  // Take the endpoint's real behaviour from the manifests, not from the policy's plan.
  const Manifests& manifests = scenario_.manifests;
  const Catalog catalog = BuildCatalog(manifests.services[service], manifests.pools, manifests.profiles);
  const auto truth = std::ranges::find(catalog.endpoints, endpoint.name, &PlannedEndpoint::name);
  const int limit = manifests.pools.at(endpoint.pool).serverless.value().max_concurrency;
  return functions_[service]
      .try_emplace(endpoint.name, truth == catalog.endpoints.end() ? endpoint : *truth,
                   scenario_.hardships.throttle.value_or(limit),
                   room_by_pool_.try_emplace(endpoint.pool, limit).first->second)
      .first->second;
}

}  // namespace spillway::simulator
