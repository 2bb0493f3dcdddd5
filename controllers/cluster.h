#pragma once

#include <array>

#include "controllers/objects.h"
#include "lib/kube/cache.h"
#include "lib/kube/work_queue.h"

namespace spillway {

// What the controllers know of the cluster, and which services and pools each change makes due.
// Safe to read from any thread.
class Cluster {
 public:
  // Starts watching the services of `ns`, or all if it is empty. Pods are watched everywhere, as any may hold
  // a node.
  Cluster(kube::Client& client, std::string_view ns);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;
  ~Cluster();

  [[nodiscard]] bool synced() const;
  // The cache for one of the kinds in kChildKinds.
  [[nodiscard]] const kube::Cache<ChildObject>& ChildCache(const kube::Resource& kind) const;
  // The pools that are valid.
  [[nodiscard]] CapacityPools Pools() const;
  // Those that `service` lists or `plan` still uses, closed where the service may not stay.
  [[nodiscard]] CapacityPools PoolsFor(const InferenceService& service, const Plan& plan = {}) const;
  // Why a service in `ns` may not use `pool`, which must be valid. Empty if it may.
  [[nodiscard]] std::string WhyClosed(const PoolObject& pool, const std::string& ns) const;
  [[nodiscard]] std::vector<ModelProfile> ProfilesOf(const InferenceService& service) const;
  // The Deployments of the replicas of the service with this key.
  [[nodiscard]] Children GroupsOf(const std::string& service) const;
  // The lowest that any of its variants' pods has. Admission sees only those that run, so a higher one could
  // be a class that the namespace may not use.
  [[nodiscard]] int PriorityOf(const InferenceService& service) const;
  // Makes every service and pool due.
  void QueueAll();

  kube::WorkQueue service_queue;
  kube::WorkQueue pool_queue;

  kube::Cache<ServiceObject> services;
  kube::Cache<PoolObject> pools;
  kube::Cache<ModelProfile> profiles;  // Indexed by their service's key, as are the next and the children.
  kube::Cache<PodObject> own_pods;
  kube::Cache<PodObject> other_pods;  // Indexed by node.
  kube::Cache<NodeObject> nodes;
  kube::Cache<NamespaceObject> namespaces;
  kube::Cache<PriorityClassObject> priority_classes;

 private:
  void QueuePoolsOf(const NodeObject* node);

  std::map<std::string_view, kube::Cache<ChildObject>> children_;  // By plural.
};

inline constexpr std::array kChildKinds = {kube::kServiceAccounts, kube::kRoleBindings, kube::kServices,
                                           kube::kDeployments, kube::kDisruptionBudgets};

}  // namespace spillway
