#include "controllers/service/replica_budget.h"

#include <algorithm>
#include <utility>

#include "lib/api/names.h"

namespace spillway {
namespace {

// How long a replica on a closed node waits for its replacement. The margins are for a cold image, and for
// the autoscaler's own delay.
Seconds Patience(const ServiceConfig& config, const Group& group) {
  const auto pool = config.pools.find(group.pool);
  const bool grows =
      pool != config.pools.end() && pool->second.nodes && pool->second.nodes->scaling != Scaling::kFixed;
  return (2 * (group.startup + (grows ? pool->second.nodes->startup : 0s))) + 1min;
}

int PlannedReplicas(const Plan& plan) {
  int replicas = 0;
  for (const Group& group : plan.groups) replicas += group.IsExtra() ? 0 : group.replicas;
  return replicas;
}

}  // namespace

std::optional<Child> ReplicaBudget::Review(const ServiceConfig& config, const Plan& plan, const Pods& pods,
                                           TimePoint now) {
  const InferenceService& service = config.service;
  const std::map<std::string, TimePoint> before = std::exchange(leaving_since_, {});
  int staying = 0;
  bool is_overdue = false;
  bool is_on_aks = false;
  for (const auto& pod : pods) {
    const Group* group = plan.FindGroup(pod->group);
    if (group == nullptr) continue;
    if (HasUsersBudget(*pod, *group)) return std::nullopt;
    const auto node = cluster_.nodes.Find(pod->node);
    if (!node || pod->terminating) continue;
    is_on_aks = is_on_aks || node->is_aks;
    if (!node->unschedulable && !node->has_notice) {
      staying += pod->ready ? 1 : 0;
      continue;
    }
    const TimePoint since = before.contains(pod->name) ? before.at(pod->name) : now;
    leaving_since_[pod->name] = since;
    is_overdue = is_overdue || now - since > Patience(config, *group);
  }

  const Labels labels = RoleLabels(service, "replica");
  Json spec = {{"selector", {{"matchLabels", labels}}}, {"unhealthyPodEvictionPolicy", "AlwaysAllow"}};
  // AKS refuses to begin an upgrade while any budget allows no eviction.
  const bool guards_the_last = PlannedReplicas(plan) == 1 && service.max_unavailable == 0 && !is_on_aks;
  if (is_overdue) {
    spec["minAvailable"] = staying;
  } else if (guards_the_last) {
    spec["minAvailable"] = 1;
  } else {
    spec["maxUnavailable"] = std::max(1, service.max_unavailable);
  }
  return MakeChild(service, kube::kDisruptionBudgets, "PodDisruptionBudget", service.name + kReplicasSuffix,
                   labels, {{"spec", std::move(spec)}});
}

bool ReplicaBudget::HasUsersBudget(const PodObject& replica, const Group& group) const {
  return std::ranges::any_of(cluster_.other_budgets.Indexed(replica.ns), [&](const auto& budget) {
    Labels labels = replica.labels;
    labels.insert({{kServiceLabel, replica.service},
                   {kRoleLabel, "replica"},
                   {kGroupLabel, group.name},
                   {kVariantLabel, group.variant},
                   {kPoolLabel, group.pool}});
    return budget->selector.Selects(labels);
  });
}

}  // namespace spillway
