#include "simulator/baseline.h"

#include <algorithm>

namespace spillway::simulator {
namespace {

class BaselinePolicy final : public Policy {
 public:
  BaselinePolicy(const Stock& stock, const Setting& setting)
      : item_(stock.items.empty() ? Stock::Item{.capacity = 1} : stock.items[setting.option]),
        endpoint_(setting.spills() ? stock.endpoint : std::nullopt),
        setting_(setting),
        scaler_(setting, item_.capacity, item_.most, 0) {}

  Plan Start(double rate, Market& /*market*/, TimePoint /*now*/) override {
    scaler_ = Scaler(setting_, item_.capacity, item_.most, rate);
    peak_ = rate;
    return MakePlan();
  }

  Plan Decide(const Observation& observation, Market& /*market*/, TimePoint /*now*/) override {
    const int ready = observation.ready.empty() ? 0 : observation.ready.begin()->second;
    for (const Traffic& second : observation.statistics.value().seconds) {
      scaler_.Add(second.rows, ready);
      peak_ = std::max(second.rows, peak_ * (1 - (1 / kSecondsPerHour)));
    }
    return MakePlan();
  }

  [[nodiscard]] Seconds interval() const override { return scaler_.interval(); }
  std::unique_ptr<Router> MakeRouter(Dispatcher::Sink& sink, TimePoint now) override {
    return setting_.spills() || setting_.deadline_queue ? MakeDeadlineRouter(sink, 0s, now)
                                                        : MakeFirstComeRouter(sink, now);
  }

 private:
  [[nodiscard]] Plan MakePlan() const {
    Plan plan{.node_cost_per_hour = item_.PricePerHour(scaler_.replicas())};
    if (scaler_.replicas() > 0) plan.groups.emplace_back(item_.option.group).replicas = scaler_.replicas();
    if (!endpoint_) return plan;
    PlannedEndpoint& planned = plan.endpoints.emplace_back(endpoint_->planned);
    if (setting_.keeps_warm()) {
      const double overflow = peak_ - (scaler_.replicas() * item_.capacity);
      planned.warm = std::max(2, static_cast<int>(std::ceil(2.5 * overflow / endpoint_->rating.capacity)));
    } else {
      planned.startup = 0s;  // A baseline spills without allowing for cold starts.
    }
    return plan;
  }

  Stock::Item item_;
  std::optional<Ratings::Endpoint> endpoint_;
  Setting setting_;
  Scaler scaler_;
  double peak_ = 0;
};

GatewayReports RequestsOf(const Scenario& scenario, size_t service) {
  const double rows = scenario.RowsOf(service);
  GatewayReports reports(Spending(), scenario.MixOf(service));
  reports.Note({.bytes_per_row = scenario.request_bytes / rows,
                .rows_per_request = rows,
                .mergeable = scenario.manifests.services[service].protocol == "Http" ? 0.0 : 1.0},
               {});
  return reports;
}

}  // namespace

Stock::Stock(const Scenario& scenario, size_t service)
    : Stock(scenario.manifests.services[service], scenario.manifests, RequestsOf(scenario, service)) {}

Stock::Stock(const InferenceService& spec, const Manifests& manifests, const GatewayReports& requests) {
  const Catalog catalog = BuildCatalog(spec, manifests.pools, manifests.profiles);
  const Ratings ratings(spec, catalog, requests);
  const double enough = spec.accuracy.mean.value_or(-kUnlimited);

  for (size_t i = 0; i < catalog.options.size(); ++i) {
    const Option& option = catalog.options[i];
    const NodePool& pool = manifests.pools.at(option.group.pool).nodes.value();
    if (ratings.candidates[i].capacity == 0 || option.group.accuracy < enough) continue;
    items.push_back({.option = option,
                     .capacity = ratings.candidates[i].capacity,
                     .patience = ratings.options[i].patience,
                     .node_price_per_hour = pool.price_per_hour,
                     .most = std::min(spec.limits.max_replicas, pool.max * option.per_node)});
  }
  const auto cheapest = std::ranges::find_if(ratings.endpoints, [&](const Ratings::Endpoint& each) {
    return each.usable && each.planned.accuracy >= enough;
  });
  if (cheapest == ratings.endpoints.end()) return;
  endpoint = *cheapest;
  endpoint->planned.max_instances =
      manifests.pools.at(cheapest->planned.pool).serverless.value().max_concurrency;
}

std::unique_ptr<Policy> MakeBaselinePolicy(const Stock& stock, const Setting& setting) {
  return std::make_unique<BaselinePolicy>(stock, setting);
}

}  // namespace spillway::simulator
