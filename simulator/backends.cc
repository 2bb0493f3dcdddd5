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
  Interference::Fate fate{.running = Draw(backend, std::max(call.rows, 1))};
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
  if (scenario_.request_bytes > 0) {
    const double per_gb = scenario_.manifests.pools.at(backend.pool).price_per_gb_transferred;
    batch.transfer_cost = per_gb * std::max(call.rows, 1) * scenario_.request_bytes / kBytesPerGB;
  }
  ending.batch = batch.id = batches_++;
  batch.done = ending.time;
  observer_.OnBatch(batch);
  endings_.push(ending);
}

void SimulatedBackends::TurnAway(size_t service, const Call& call, Outcome outcome, TimePoint now) {
  const Seconds delay = call.endpoint == nullptr ? 0s : call.endpoint->network_delay;
  endings_.push({.time = now + delay + 1ms, .service = service, .call = call.id, .outcome = outcome});
}

SimulatedBackends::Ending SimulatedBackends::End() {
  Ending ending = endings_.top();
  endings_.pop();
  if (ending.function != nullptr) ending.function->Finish(*ending.instance, ending.time);
  interference_.OnEnding(ending.service, ending.call, ending.outcome, ending.time);
  return ending;
}

Seconds SimulatedBackends::Draw(const Backend& backend, int rows) {
  const Hardships& hardships = scenario_.hardships;
  BatchLatency latency = LatencyAt(backend.batches, rows);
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
