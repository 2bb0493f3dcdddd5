#pragma once

#include <array>

#include "controllers/objects.h"
#include "lib/kube/cache.h"
#include "lib/kube/work_queue.h"

namespace spillway {

// The controllers' cached view of the cluster. It watches objects, and queues the services and pools that
// each change affects. Safe to read from any thread.
class Cluster {
 public:
  // Starts watching the services of `ns`, or of all namespaces if `ns` is empty. Pods are watched in all
  // namespaces, because any pod may keep a node in use.
  Cluster(kube::Client& client, std::string_view ns);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  [[nodiscard]] bool synced() const;
  // The cache for one of the kinds in kChildKinds.
  [[nodiscard]] const kube::Cache<ChildObject>& ChildCache(const kube::Resource& kind) const;
  // The pools that are valid.
  [[nodiscard]] CapacityPools Pools() const;
  // The valid pools that `service` lists or `plan` still uses. A pool that the service may not use has its
  // `closed` field set to the reason.
  [[nodiscard]] CapacityPools PoolsFor(const InferenceService& service, const Plan& plan = {}) const;
  // Why a service in `ns` may not use `pool`, which must be valid. Empty if it may.
  [[nodiscard]] std::string WhyClosed(const PoolObject& pool, const std::string& ns) const;
  [[nodiscard]] std::vector<ModelProfile> ProfilesOf(const InferenceService& service) const;
  // The Deployments of a service's replica groups. `service` is its key, as kube::Key gives it.
  [[nodiscard]] Children GroupsOf(const std::string& service) const;
  // The service's priority: the lowest among its variants' priority classes. Admission checks only the pods
  // that run, so a higher class could be one that the namespace may not use.
  [[nodiscard]] int PriorityOf(const InferenceService& service) const;
  // The gateway pods whose kServiceLabel is `label`.
  [[nodiscard]] Pods GatewaysOf(const std::string& ns, const std::string& label) const;
  // Queues every service and pool to be reconciled.
  void QueueAll();

  kube::WorkQueue service_queue;  // Also has shared sets of gateways, by their labels.
  kube::WorkQueue pool_queue;

  kube::Cache<ServiceObject> services;  // Indexed by namespace.
  kube::Cache<PoolObject> pools;
  // Indexed by service key, as are `own_pods` and the child caches.
  kube::Cache<ModelProfile> profiles;
  kube::Cache<PodObject> own_pods;
  kube::Cache<PodObject> other_pods;        // Indexed by node.
  kube::Cache<BudgetObject> other_budgets;  // Indexed by namespace.
  kube::Cache<NodeObject> nodes;
  // The resource versions of the histories that have an import to be read. Planning does not wait for this
  // cache.
  kube::Cache<std::string> imports;
  kube::Cache<NamespaceObject> namespaces;
  kube::Cache<PriorityClassObject> priority_classes;

 private:
  void OnServiceChanged(const ServiceObject* before, const ServiceObject* after);
  void Queue(const ServiceObject& service);
  void QueuePoolsOf(const NodeObject* node);

  std::map<std::string_view, kube::Cache<ChildObject>> children_;  // Keyed by the kind's plural.
};

// The kinds of object that the operator makes for a service, and caches.
inline constexpr std::array kChildKinds = {kube::kServiceAccounts, kube::kRoleBindings, kube::kServices,
                                           kube::kDeployments, kube::kDisruptionBudgets};

}  // namespace spillway
