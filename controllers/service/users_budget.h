#pragma once

#include "controllers/children.h"
#include "controllers/cluster.h"

// Kubernetes refuses to evict a pod that has two disruption budgets, so Spillway's give way to the user's.

namespace spillway {

// Whether a budget of the user's selects `pod`, which has Spillway's labels `ours` beside its own.
bool HasUsersBudget(const Cluster& cluster, const PodObject& pod, Labels ours);

// Whether one selects any gateway among `pods`.
bool GatewaysHaveUsersBudget(const Cluster& cluster, const Pods& pods);

void DropBudgets(std::vector<Child>& children);

}  // namespace spillway
