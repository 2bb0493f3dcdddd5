#pragma once

// Trimmed copies of Kubernetes objects, with only the fields that the controllers need.

#include <memory>
#include <optional>
#include <string>

#include "lib/api/capacity_pool.h"
#include "lib/api/gateway_sharing.h"
#include "lib/api/inference_service.h"
#include "lib/api/model_profile.h"
#include "lib/api/plan.h"
#include "lib/kube/events.h"

namespace spillway {

// The metadata of one of Spillway's custom resources, at one resource version.
struct Stored {
  kube::Subject subject;
  int64_t generation = 0;
  bool deleting = false;
  std::string version;
  std::string status_hash;
};

// A custom resource with its parsed spec. An object whose spec is invalid is kept too, so that its status can
// report the error.
template <typename Spec>
struct Declared : Stored {
  Result<Spec> spec;
};

// An InferenceService, with the plan and the conditions from its status.
struct ServiceObject : Declared<InferenceService> {
  Plan plan;
  Json conditions;
  GatewayPlacement gateways;
  Labels labels;
  std::string approved;     // The value of kApproveAnnotation.
  std::string status_text;  // The whole status, kept as text because it is large as a Json and seldom read.
  Json source;  // The name and the spec as the user wrote them. Null unless the service has `spec.profiling`.
};
// A CapacityPool, with its status and finalizers.
struct PoolObject : Declared<CapacityPool> {
  Json status;
  std::vector<std::string> finalizers;

  // The spec, corrected by the allocatable resources and the linger that the status reports of the real
  // nodes. The spec must be valid.
  [[nodiscard]] CapacityPool Real() const;
};

// A pod, whether Spillway's or another workload's.
struct PodObject {
  std::string ns;
  std::string name;
  std::string node;
  std::string address;
  // `service`, `group` and `pool` are the values of Spillway's labels on the pod.
  std::string service;
  std::string group;
  std::string pool;
  std::string account;  // A gateway's ServiceAccount.
  std::string job;      // The Job that controls the pod, if any.
  // The containers whose last termination was an out-of-memory kill.
  std::vector<std::string> killed_for_memory;
  Resources requests;
  Labels labels;  // For one of Spillway's pods, those that are not Spillway's own.
  bool is_gateway = false;
  bool goes_with_node = false;     // A DaemonSet's pod or a static one, which does not keep a node in use.
  bool has_own_stop_hook = false;  // A preStop hook that does more than sleep.
  bool ready = false;
  bool terminating = false;
  int deletion_cost = 0;

  bool operator==(const PodObject&) const = default;
};

// A node, with what decides whether replicas can use it.
struct NodeObject {
  std::string name;
  Labels labels;
  Resources allocatable;
  std::string machine;       // The name of the node's Cluster API Machine.
  std::string draining_for;  // The pool for which Spillway has cordoned the node, if any.
  TimePoint created;
  bool ready = false;
  bool unschedulable = false;
  bool is_aks = false;
  bool has_notice = false;  // Whether the node is about to be taken away, as when spot capacity is reclaimed.

  bool operator==(const NodeObject&) const = default;
};

struct NamespaceObject {
  Labels labels;
};

struct PriorityClassObject {
  int value = 0;
};

// A disruption budget that is not Spillway's.
struct BudgetObject {
  std::string ns;
  Selector selector;
};

// Anything that the operator makes for a service.
struct ChildObject {
  std::string ns;
  std::string name;
  std::string service;
  std::string uid;
  std::string owner;        // The uid of the object's controlling owner, or the label of its shared set.
  std::string fingerprint;  // A hash of the fields that the operator applies.

  // The remaining fields are set only for the Deployment of a replica group.
  std::string group;
  std::string pool;
  Resources requests;
  int replicas = 0;
  TimePoint created;
  std::string pod_version;  // The value of kPodVersionAnnotation.
  std::string refusal;      // Why the cluster will not make its pods, such as for a quota.

  bool operator==(const ChildObject&) const = default;
};

using Pods = std::vector<std::shared_ptr<const PodObject>>;
using Children = std::vector<std::shared_ptr<const ChildObject>>;

inline constexpr const char* kKarpenterPoolLabel = "karpenter.sh/nodepool";
inline constexpr const char* kDeletionCostAnnotation = "controller.kubernetes.io/pod-deletion-cost";
// On a group's Deployment: which way of making a replica's pod from the user's template it follows.
inline constexpr const char* kPodVersionAnnotation = "spillway.dev/pod-version";

// Each Trim function reduces an object from the API server to the form that the caches keep.
std::optional<ServiceObject> TrimService(const Json& object);
std::optional<PoolObject> TrimPool(const Json& object);
std::optional<ModelProfile> TrimProfile(const Json& object);
// Returns nullopt for a pod that has run to its end.
std::optional<PodObject> TrimPod(const Json& object);
std::optional<NodeObject> TrimNode(const Json& object);
// Returns nullopt for a budget that selects nothing.
std::optional<BudgetObject> TrimBudget(const Json& object);
NamespaceObject TrimNamespace(const Json& object);
ChildObject TrimChild(const Json& object);

// The value of a label or an annotation, or an empty string.
std::string LabelOf(const Json& object, const std::string& name);
std::string AnnotationOf(const Json& object, const std::string& name);

}  // namespace spillway
