#include "planner/search/rating.h"

#include "planner/search/engine_rating.h"

namespace spillway {
namespace {

// Rates `backend` at the batch size, up to its own, that gives the most rows a second while a request that
// has just missed one full batch is still in time with the next. Failing that, each request goes alone.
// `delay` is added to each call.
Rating RateBatches(const Backend& backend, const Objective& slo, const Measured& measured, Seconds delay) {
  const PerformanceModel model{.correction = measured.correction, .network_delay = delay};
  const auto rate = [&](const BatchLatency& batch) {
    const auto [mean, p99] = model.Corrected(CallTime::Of(batch));
    return Rating{.batch_size = batch.size,
                  .capacity = backend.concurrency * batch.size / mean.count(),
                  .batch_time = mean,
                  .patience = slo.latency - mean,
                  .idle = {.latency = p99}};
  };
  const int rows = measured.rows_per_request;
  Rating alone = rate(LatencyAt(backend.batches, rows));
  alone.batch_size = std::min(rows, backend.batch_size);
  Rating best = alone;
  for (const BatchLatency& batch : backend.batches) {
    // Requests are not split, so a batch holds only whole ones.
    const int filled = batch.size - (batch.size % rows);
    if (filled <= rows || batch.size > backend.batch_size) continue;
    Rating rating = rate(LatencyAt(backend.batches, filled));
    rating.batch_size = batch.size;
    if (2 * rating.idle.latency <= slo.Usable() && rating.capacity > best.capacity) best = rating;
  }
  best.capacity = 1 / ((measured.mergeable / best.capacity) + ((1 - measured.mergeable) / alone.capacity));
  return best;
}

// An "instance" of a hosted API is one request in flight.
Rating RateApi(const ApiSpeed& speed, const Measured& measured) {
  const Correction& correction = measured.correction;
  const CallTime first_token = PerformanceModel{.correction = correction}.Corrected(
      CallTime::Of({.p50 = speed.first_token.p50, .p99 = speed.first_token.p99}));
  const Seconds per_token =
      BatchLatency{.p50 = speed.per_token.p50, .p99 = speed.per_token.p99}.Mean() * correction.per_token;
  const Seconds whole = first_token.mean + (measured.tokens.output * per_token);
  return {.capacity = 1s / whole,
          .batch_time = whole,
          .idle = {.latency = first_token.p99, .per_token = per_token}};
}

}  // namespace

Rating Rate(const Group& group, const Objective& slo, const Measured& measured) {
  if (!slo.CountsTokens()) return RateBatches(group, slo, measured, 0s);
  const Correction& correction = measured.correction;
  Engine engine = group.engine.value_or(kUnprofiledEngine).SlowedBy(correction.iteration);
  engine.cache_tokens = correction.limits.cache_tokens.value_or(engine.cache_tokens);
  const int slots = std::min(group.concurrency, correction.limits.slots.value_or(group.concurrency));
  return RateEngine(engine, slots, measured.tokens, slo);
}

Rating Rate(const PlannedEndpoint& endpoint, const Objective& slo, const Measured& measured) {
  if (!endpoint.api) return RateBatches(endpoint, slo, measured, endpoint.network_delay);
  return RateApi(endpoint.api_speed.value_or(slo.UnprofiledApi()), measured);
}

}  // namespace spillway
