#include "controllers/service/replica_budget.h"

#include <algorithm>
#include <utility>

#include "controllers/service/users_budget.h"
#include "lib/api/names.h"
#include "planner/market/claims.h"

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

Child BudgetOf(const InferenceService& service, Json spec) {
  const Labels labels = RoleLabels(service, "replica");
  spec.update({{"selector", {{"matchLabels", labels}}}, {"unhealthyPodEvictionPolicy", "AlwaysAllow"}});
  return MakeChild(service, kube::kDisruptionBudgets, "PodDisruptionBudget", service.name + kReplicasSuffix,
                   labels, {{"spec", std::move(spec)}});
}

}  // namespace

std::optional<Child> ReplicaBudget::Review(const ServiceConfig& config, const Plan& plan, const Pods& pods,
                                           TimePoint now) {
  const InferenceService& service = config.service;
  const std::map<std::string, TimePoint> before = std::exchange(leaving_since_, {});
  if (cluster_.other_budgets.Find(kube::Key(service.ns, service.name + kReplicasSuffix))) return std::nullopt;
  int staying = 0;
  bool is_overdue = false;
  bool is_on_aks = false;
  for (const auto& pod : pods) {
    const Group* group = plan.FindGroup(pod->group);
    if (group == nullptr) continue;
    const Labels ours = {{kRoleLabel, "replica"},
                         {kGroupLabel, group->name},
                         {kVariantLabel, group->variant},
                         {kPoolLabel, group->pool}};
    if (HasUsersBudget(cluster_, *pod, ours)) return std::nullopt;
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

  if (is_overdue) return BudgetOf(service, {{"minAvailable", staying}});
  // AKS refuses to begin an upgrade while any budget allows no eviction.
  if (LastingReplicas(plan.groups) == 1 && service.max_unavailable == 0 && !is_on_aks)
    return BudgetOf(service, {{"minAvailable", 1}});
  return BudgetOf(service, {{"maxUnavailable", std::max(1, service.max_unavailable)}});
}

Result<> ReplicaBudget::Loosen(kube::Client& client, const kube::Subject& subject) const {
  const std::string name = subject.name + kReplicasSuffix;
  const auto present = cluster_.ChildCache(kube::kDisruptionBudgets).Find(kube::Key(subject.ns, name));
  if (!present || present->owner != subject.uid) return {};
  InferenceService owner;
  std::tie(owner.ns, owner.name, owner.uid) = std::tie(subject.ns, subject.name, subject.uid);
  const Result<Json> applied = client.Apply(kube::kDisruptionBudgets.Path(subject.ns, name),
                                            BudgetOf(owner, {{"maxUnavailable", 1}}).object);
  return applied.ok() ? Result<>() : applied.error();
}

}  // namespace spillway
