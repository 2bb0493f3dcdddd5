#include "planner/search/ratings.h"

#include <algorithm>
#include <climits>

#include "planner/tuning.h"

namespace spillway {
namespace {

// Lambda takes this many calls a second for each unit of an account's concurrency. Only requests that find
// every instance busy are merged, so at that cap each is a call.
constexpr double kLambdaCallsPerSecond = 10;

// Calls are seldom full, so a request is priced as if it went alone.
double PricePerRow(const PlannedEndpoint& planned, const GatewayReports& reports) {
  if (planned.api) {
    const TokenMix& mix = reports.tokens();
    return planned.api->prices.Of(mix.input, mix.cached * mix.input, mix.output) +
           planned.tariff.Price(0s, reports.bytes_per_row());
  }
  const double rows = reports.rows_per_request();
  const Seconds running =
      LatencyAt(planned.batches, static_cast<int>(rows)).Mean() * reports.CorrectionOf(planned).slowdown;
  const double fixed = planned.tariff.Price(0s, rows * reports.bytes_per_row());
  const double timed = planned.tariff.Price(running, 0) - planned.tariff.Price(0s, 0);
  // An instance that is billed for its time is shared by as many calls as the spill has lately had in flight.
  const double sharers = std::clamp(reports.spilled_per_second() * running.count(), 1.0,
                                    planned.tariff.per_instance ? planned.concurrency : 1.0);
  return (fixed + (timed / sharers)) / rows;
}

}  // namespace

int Ratings::Endpoint::InstancesInTime() const {
  const int granted = planned.max_instances;
  return needs_warming ? std::min(granted, planned.max_warm.value_or(granted)) : granted;
}

double Ratings::Endpoint::Capacity() const {
  const double by_instances = std::min(InstancesInTime(), ceiling.value_or(INT_MAX)) * rating.capacity;
  if (planned.api) {
    return std::min({by_instances, planned.api->requests_per_minute / 60,
                     planned.api->tokens_per_minute / 60 / tokens_per_row});
  }
  if (planned.provider != "AwsLambda") return by_instances;
  return std::min(by_instances, kLambdaCallsPerSecond * planned.max_instances * rows_per_request);
}

Ratings::Ratings(const InferenceService& service, const Catalog& catalog, const GatewayReports& reports)
    : usable_(service.slo.Usable()) {
  const Objective& slo = service.slo;
  const auto rate = [&](const auto& backend) {
    const Rating rating = Rate(backend, slo, reports.MeasuredAt(backend));
    if (backend.accuracy >= service.accuracy.mean.value_or(backend.accuracy) &&
        rating.Needs(slo) < quickest_) {
      quickest_ = rating.Needs(slo);
      quickest_timing_ = rating.idle;
    }
    return rating;
  };
  for (const Option& option : catalog.options) options.push_back(rate(option.group));
  for (const PlannedEndpoint& planned : catalog.endpoints) {
    const Rating rating = rate(planned);
    endpoints.push_back({.planned = planned,
                         .rating = rating,
                         .price_per_row = PricePerRow(planned, reports),
                         .tokens_per_row = reports.tokens().total(),
                         .rows_per_request = reports.rows_per_request(),
                         .ceiling = reports.CorrectionOf(planned).ceiling,
                         .needs_warming = !planned.api && planned.startup + rating.idle.latency > usable_});
    endpoints.back().planned.batch_size = rating.batch_size;
  }
  std::ranges::stable_sort(endpoints, {}, &Endpoint::price_per_row);

  const Seconds limit = reachable() ? usable_ : tuning::kLateTolerance * quickest_;
  for (Endpoint& endpoint : endpoints) endpoint.usable = endpoint.rating.Needs(slo) <= limit;
  for (size_t i = 0; i < options.size(); ++i) {
    const Option& option = catalog.options[i];
    const Rating& rating = options[i];
    candidates.push_back(
        {.pool = option.pool,
         .per_node = option.per_node,
         .capacity = rating.Needs(slo) <= limit ? rating.capacity : 0,
         .accuracy = option.group.accuracy,
         .lead = option.lead,
         .batch_time = rating.batch_time,
         .patience = reachable() ? rating.patience : tuning::kBatchesQueuedWhenLate * rating.batch_time});
  }
}

}  // namespace spillway
