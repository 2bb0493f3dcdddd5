#include "controllers/service/users_budget.h"

#include <algorithm>

#include "lib/api/names.h"

namespace spillway {

bool HasUsersBudget(const Cluster& cluster, const PodObject& pod, Labels ours) {
  ours.emplace(kServiceLabel, pod.service);
  ours.insert(pod.labels.begin(), pod.labels.end());
  return std::ranges::any_of(cluster.other_budgets.Indexed(pod.ns),
                             [&](const auto& budget) { return budget->selector.Selects(ours); });
}

bool GatewaysHaveUsersBudget(const Cluster& cluster, const Pods& pods) {
  return std::ranges::any_of(pods, [&](const auto& pod) {
    return pod->is_gateway && HasUsersBudget(cluster, *pod, {{kRoleLabel, "gateway"}});
  });
}

void DropBudgets(std::vector<Child>& children) {
  std::erase_if(children,
                [](const Child& child) { return child.kind.plural == kube::kDisruptionBudgets.plural; });
}

}  // namespace spillway
