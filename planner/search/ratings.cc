#include "planner/search/ratings.h"

#include <algorithm>

namespace spillway {
namespace {

// Calls are seldom full, so a request is priced as if it went alone.
double PricePerRow(const Spill& spill, const History& history) {
  const double rows = history.rows_per_request();
  const Seconds running =
      LatencyAt(spill.batches, static_cast<int>(rows)).Mean() * history.CorrectionOf(spill).slowdown;
  const double fixed = spill.tariff.Price(0s, rows * history.bytes_per_row());
  const double timed = spill.tariff.Price(running, 0) - spill.tariff.Price(0s, 0);
  // An instance that is billed for its time is shared by as many calls as the spill has lately had in flight.
  const double sharers = std::clamp(history.spilled_per_second() * running.count(), 1.0,
                                    spill.tariff.per_instance ? spill.concurrency : 1.0);
  return (fixed + (timed / sharers)) / rows;
}

}  // namespace

Menu::Menu(const InferenceService& service, const Catalog& catalog, const History& history)
    : usable_(service.slo.Usable()) {
  const auto rate = [&](const Backend& backend, Seconds delay) {
    const Rating rating =
        Rate(backend, usable_, history.CorrectionOf(backend), delay, history.MergeableAt(backend));
    if (backend.accuracy >= service.accuracy.mean.value_or(backend.accuracy))
      quickest_ = std::min(quickest_, rating.worst);
    return rating;
  };
  for (const Option& option : catalog.options) ratings.push_back(rate(option.group, 0s));
  for (const Spill& spill : catalog.endpoints) {
    const Rating rating = rate(spill, spill.network_delay);
    endpoints.push_back({.spill = spill,
                         .rating = rating,
                         .price_per_row = PricePerRow(spill, history),
                         .ceiling = history.CorrectionOf(spill).ceiling});
    endpoints.back().spill.batch_size = rating.batch_size;
  }
  std::ranges::stable_sort(endpoints, {}, &Endpoint::price_per_row);

  // Among the late, a little later does not matter, and leaves the search a choice.
  const Seconds limit = reachable() ? usable_ : 1.5 * quickest_;
  for (Endpoint& endpoint : endpoints) endpoint.usable = endpoint.rating.worst <= limit;
  for (size_t i = 0; i < ratings.size(); ++i) {
    const Option& option = catalog.options[i];
    const Rating& rating = ratings[i];
    candidates.push_back({.pool = option.pool,
                          .per_node = option.per_node,
                          .capacity = rating.worst <= limit ? rating.capacity : 0,
                          .accuracy = option.group.accuracy,
                          .lead = option.lead,
                          .turn = rating.turn,
                          .patience = reachable() ? usable_ - rating.worst : 4 * rating.turn});
  }
}

}  // namespace spillway
