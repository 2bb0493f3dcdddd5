#include "controllers/cost/rates.h"

#include <cmath>

#include "lib/api/profiling_report.h"
#include "planner/market/claims.h"

namespace spillway {
namespace {

using Name = CostRecord::Name;

// A part of a pool's room, in nodes, that one service pays for.
struct Use {
  Name service;
  double Charges::* kind = nullptr;
  double nodes = 0;
};

double Charges::* KindOf(const PodObject& pod) {
  if (pod.is_gateway) return &Charges::gateways;
  return pod.group.empty() || pod.group.starts_with(kTrialGroupPrefix) ? &Charges::profiling
                                                                       : &Charges::nodes;
}

// The pool whose room `pod` takes. A replica pays from its creation, since its node is on order from then.
const CapacityPool* PoolOf(const PodObject& pod, const Cluster& cluster, const CapacityPools& pools) {
  const auto node = cluster.nodes.Find(pod.node);
  for (const auto& [name, pool] : pools) {
    if (pool.nodes &&
        (pod.pool.empty() ? node && Matches(pool.nodes->selector, node->labels) : pod.pool == name))
      return &pool;
  }
  return nullptr;
}

void Divide(const std::string& pool, double price, const std::vector<Use>& uses, Rates& rates) {
  const double nodes = rates.nodes[pool];
  double used = 0;
  double by_replicas = 0;
  for (const Use& use : uses) {
    used += use.nodes;
    by_replicas += use.kind == &Charges::nodes ? use.nodes : 0;
  }
  // Pods that wait for room, or that need different resources, can ask for more than there is.
  const double granted = used > nodes ? nodes / used : 1;
  for (const Use& use : uses) {
    rates.hour.services[use.service].charges.*use.kind += price * granted * use.nodes;
    if (use.kind == &Charges::nodes && use.nodes > 0) {
      rates.node_shares[use.service] +=
          price * std::min(nodes, std::ceil(by_replicas - 1e-6)) * use.nodes / by_replicas;
    }
  }
  if (nodes > used) rates.hour.idle[pool] = price * (nodes - used);
}

}  // namespace

Rates RatesOf(const Cluster& cluster) {
  Rates rates;
  std::map<Name, std::vector<Name>> payers;  // By the value of kServiceLabel on a pod.
  for (const auto& service : cluster.services.All()) {
    const Name name{.ns = service->subject.ns, .name = service->subject.name};
    rates.hour.services[name] = {.labels = service->labels, .seconds = kSecondsPerHour};
    payers[name] = {name};
    for (const std::string& set : service->gateways.shared)
      payers[{.ns = name.ns, .name = LabelOfSet(set)}].push_back(name);
  }

  const CapacityPools pools = cluster.Pools();
  const double core_price = CheapestCore(pools);
  std::map<std::string, std::vector<Use>> uses;  // By pool.
  for (const auto& pod : cluster.own_pods.All()) {
    // What the pods of a deleted service hold while they stop is idle room.
    const auto among = payers.find({.ns = pod->ns, .name = pod->service});
    if (among == payers.end()) continue;
    const CapacityPool* const pool = PoolOf(*pod, cluster, pools);
    const double part = 1.0 / static_cast<double>(among->second.size());
    for (const Name& payer : among->second) {
      if (pool == nullptr) {
        rates.hour.services[payer].charges.*KindOf(*pod) +=
            pod->pool.empty() ? part * Amount(pod->requests, "cpu") * core_price : 0;
        continue;
      }
      const double nodes = part * ShareOf(pod->requests, pool->nodes.value().allocatable);
      uses[pool->name].push_back({.service = payer, .kind = KindOf(*pod), .nodes = nodes});
    }
  }
  for (const auto& pool : cluster.pools.All()) {
    if (!pool->spec.ok() || !pool->spec->nodes) continue;
    const std::string& name = pool->subject.name;
    rates.nodes[name] = static_cast<int>(NumberAt(pool->status, "/nodes"));
    Divide(name, pool->spec->nodes->price_per_hour, uses[name], rates);
  }
  return rates;
}

}  // namespace spillway
