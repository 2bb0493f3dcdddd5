#include "simulator/bill/hpa_replay.h"

#include <cmath>

#include "simulator/baseline.h"

namespace spillway::simulator {
namespace {

constexpr Seconds kStabilization = 5min;  // Kubernetes' default for scaling down.

}  // namespace

std::string StatedHpa::Text() const {
  return std::format("a Deployment with an HPA at {:g}% of its capacity and at least {} replica{}",
                     100 * target, min_replicas, min_replicas == 1 ? "" : "s");
}

std::optional<double> HpaReplay::MeanNodes(int64_t from, int64_t until) const {
  double sum = 0;
  double known = 0;
  for (int64_t minute = std::max(from, first_minute);
       minute < std::min(until, first_minute + std::ssize(nodes)); ++minute) {
    if (std::isnan(nodes[minute - first_minute])) continue;
    sum += nodes[minute - first_minute];
    ++known;
  }
  return known > 0 ? std::optional(sum / known) : std::nullopt;
}

std::optional<HpaReplay> ReplayHpa(const StatedHpa& hpa, const InferenceService& service,
                                   const Manifests& manifests, const std::optional<TokenMix>& tokens,
                                   const TrafficHistory& history, int64_t from) {
  Stock stock(service, manifests, GatewayReports(Spending(), tokens));
  std::erase_if(stock.items, [](const Stock::Item& item) { return !item.option.group.IsProfiled(); });
  if (stock.items.empty()) return std::nullopt;

  from = std::max(from, history.first());
  const auto rate_at = [&](int64_t minute) { return history.At(minute).value_or(Minute()).mean; };
  const auto price_of = [&](const Stock::Item& item) {
    double replicas = 0;
    for (int64_t minute = from; minute < history.end(); ++minute) {
      replicas +=
          std::max<double>(hpa.min_replicas, std::ceil(rate_at(minute) / (hpa.target * item.capacity)));
    }
    return replicas * item.node_price_per_hour / item.option.per_node;
  };
  const Stock::Item& item = *std::ranges::min_element(stock.items, {}, price_of);

  HpaReplay replay{
      .pool = item.option.group.pool, .node_price_per_hour = item.node_price_per_hour, .first_minute = from};
  Scaler scaler(
      {.baseline = Baseline::kHpa, .floor = hpa.min_replicas, .target = hpa.target, .window = kStabilization},
      item.capacity, item.most, rate_at(from));
  for (int64_t minute = from; minute < history.end(); ++minute) {
    const std::optional<Minute> traffic = history.At(minute);
    double replicas = traffic ? 0 : NAN;
    for (int second = 0; traffic && second < 60; ++second) {
      scaler.Add(traffic->mean, scaler.replicas());
      replicas += scaler.replicas() / 60.0;
    }
    replay.nodes.push_back(static_cast<float>(replicas / item.option.per_node));
  }
  return replay;
}

}  // namespace spillway::simulator
