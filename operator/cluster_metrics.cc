#include "operator/cluster_metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>

#include "planner/catalog.h"
#include "planner/search/rating.h"

namespace spillway {
namespace {

// The gauges of one object.
class Gauges {
 public:
  Gauges(prometheus::Registry& registry, std::string prefix, prometheus::Labels identity)
      : registry_(registry), prefix_(std::move(prefix)), identity_(std::move(identity)) {}

  void Add(const std::string& name, const std::string& help, double value, prometheus::Labels labels = {}) {
    labels.insert(identity_.begin(), identity_.end());
    prometheus::BuildGauge().Name(prefix_ + name).Help(help).Register(registry_).Add(labels).Increment(value);
  }

  void AddConditions(const Json& conditions) {
    for (const Json& condition : conditions) {
      Add("condition", "1 for each condition's present status and reason.", 1,
          {{"type", TextAt(condition, "/type")},
           {"status", TextAt(condition, "/status")},
           {"reason", TextAt(condition, "/reason")}});
    }
  }

 private:
  prometheus::Registry& registry_;
  std::string prefix_;
  prometheus::Labels identity_;
};

// A fleet sized for the peak is priced in the kind of node that serves a row most cheaply.
void AddCheapestNode(const InferenceService& service, const Catalog& catalog, const CapacityPools& pools,
                     const TokenMix& tokens, Gauges& gauges) {
  double capacity = 0;
  double price = 0;
  for (const Option& option : catalog.options) {
    const Rating rating = Rate(option.group, service.slo, {.tokens = tokens});
    if (!option.group.IsProfiled() || rating.Needs(service.slo) > service.slo.Usable()) continue;
    const double own_capacity = rating.capacity * option.per_node;
    const double own_price = pools.at(option.group.pool).nodes->price_per_hour;
    if (capacity > 0 && own_price * capacity >= price * own_capacity) continue;
    capacity = own_capacity;
    price = own_price;
  }
  if (capacity == 0) return;
  gauges.Add("cheapest_node_rows_per_second", "The profiled capacity of the node with the cheapest rows.",
             capacity);
  gauges.Add("cheapest_node_dollars_per_hour", "The price of the node with the cheapest rows.", price);
}

void AddProspect(const Prospect& prospect, Gauges& gauges) {
  const auto add_band = [&](const Band& band, const std::string& time) {
    for (const auto& [quantile, rate] :
         {std::pair("0.05", band.low), {"0.5", band.middle}, {"0.95", band.high}}) {
      gauges.Add("forecast_rows_per_second",
                 "The forecast for one start-up ahead, and the one that is due now.", rate,
                 {{"for", time}, {"quantile", quantile}});
    }
  };
  add_band(prospect.ahead, "ahead");
  if (prospect.due) add_band(*prospect.due, "now");
  gauges.Add("demand_rows_per_second", "The rows that came in the last minute.", prospect.came);
  gauges.Add("allowance_left_ratio", "The unspent part of the misses that the objective's window allows.",
             prospect.allowance_left);
}

void AddService(const Cluster& cluster, const ServiceObject& object, const CapacityPools& pools,
                const Prospects& prospects, double node_share, prometheus::Registry& registry) {
  const kube::Subject& subject = object.subject;
  Gauges gauges(registry, "spillway_service_", {{"namespace", subject.ns}, {"service", subject.name}});
  gauges.AddConditions(object.conditions);
  gauges.Add("node_cost_dollars_per_hour", "The service's part of its nodes' price.", node_share);
  for (const Group& group : object.plan.groups) {
    gauges.Add("replicas", "Replicas in the plan.", group.replicas,
               {{"variant", group.variant}, {"pool", group.pool}});
  }
  if (!object.spec.ok()) return;

  const InferenceService& service = *object.spec;
  gauges.Add("objective_window_seconds", "The time over which the objective must hold.",
             service.slo.window.count());
  if (const std::optional<Prospect> prospect = prospects.Find(kube::Key(subject.ns, subject.name)))
    AddProspect(*prospect, gauges);
  if (service.limits.max_cost_per_hour != kUnlimited) {
    gauges.Add("cost_limit_dollars_per_hour", "The most that it may spend.",
               service.limits.max_cost_per_hour);
  }
  for (const Variant& variant : service.variants) {
    gauges.Add("variant_accuracy", "Each variant's declared accuracy.", variant.accuracy,
               {{"variant", variant.name}});
  }
  AddCheapestNode(service, BuildCatalog(service, pools, cluster.ProfilesOf(service)), pools,
                  object.plan.tokens.value_or(TokenMix()), gauges);
}

void AddPool(const PoolObject& object, prometheus::Registry& registry) {
  Gauges gauges(registry, "spillway_pool_", {{"pool", object.subject.name}});
  gauges.AddConditions(At(object.status, "/conditions"));
  if (!object.status.contains("nodes")) return;
  gauges.Add("nodes", "Nodes that exist or are on order.", NumberAt(object.status, "/nodes"));
  gauges.Add("ready_nodes", "Nodes that are Ready.", NumberAt(object.status, "/readyNodes"));
  gauges.Add("desired_nodes", "Nodes that the plans need.", NumberAt(object.status, "/desiredNodes"));
  gauges.Add("cost_dollars_per_hour", "The price of the pool's nodes.",
             NumberAt(object.status, "/costPerHour"));
}

// A Kubernetes label's name as kube-state-metrics writes it, such as label_example_com_team.
std::string AsMetricLabel(std::string name) {
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  return "label_" + name;
}

void AddCosts(const CostRecord& totals, const std::vector<std::string>& cost_labels,
              prometheus::Registry& registry) {
  const auto counters = [&](const std::string& name, const std::string& help) -> auto& {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
  };
  auto& by_service =
      counters("spillway_service_cost_dollars_total", "What the service has cost under this leader.");
  for (const auto& [service, line] : totals.services) {
    prometheus::Labels labels{{"namespace", service.ns}, {"service", service.name}};
    for (const std::string& name : cost_labels) {
      if (line.labels.contains(name)) labels[AsMetricLabel(name)] = line.labels.at(name);
    }
    for (const auto& [kind, amount] : Charges::kKinds) {
      labels["kind"] = kind;
      by_service.Add(labels).Increment(line.charges.*amount);
    }
  }
  auto& by_pool =
      counters("spillway_pool_idle_cost_dollars_total", "What room that no service requested has cost.");
  for (const auto& [pool, dollars] : totals.idle) by_pool.Add({{"pool", pool}}).Increment(dollars);
}

}  // namespace

std::vector<prometheus::MetricFamily> ClusterMetrics::Collect() const {
  prometheus::Registry registry;
  if (cluster_.synced()) {
    const CapacityPools pools = cluster_.Pools();
    Rates rates = RatesOf(cluster_);
    for (const auto& service : cluster_.services.All()) {
      const double node_share = rates.node_shares[{.ns = service->subject.ns, .name = service->subject.name}];
      AddService(cluster_, *service, pools, prospects_, node_share, registry);
    }
    if (const auto accountant = accountant_.load().lock())
      AddCosts(accountant->totals(), cost_labels_, registry);
    for (const auto& pool : cluster_.pools.All()) AddPool(*pool, registry);
  }
  std::vector<prometheus::MetricFamily> families = registry.Collect();
  std::ranges::move(own_.Collect(), std::back_inserter(families));
  return families;
}

}  // namespace spillway
