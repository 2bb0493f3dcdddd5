#pragma once

// The little that the controllers keep of each kind of object.

#include <memory>
#include <optional>
#include <string>

#include "lib/api/capacity_pool.h"
#include "lib/api/inference_service.h"
#include "lib/api/model_profile.h"
#include "lib/api/plan.h"
#include "lib/kube/events.h"

namespace spillway {

// One of Spillway's resources, at one version.
struct Stored {
  kube::Subject subject;
  int64_t generation = 0;
  bool deleting = false;
  std::string version;
  std::string status_hash;
};

// A spec that cannot be read still has a status to say so in.
template <typename Spec>
struct Declared : Stored {
  Result<Spec> spec;
};

struct ServiceObject : Declared<InferenceService> {
  Plan plan;
  Json conditions;
  std::string status_text;  // The whole status, which is large as a Json and seldom read.
  Json source;              // The name and the spec as they are written, if there is a spec.profiling.
};
struct PoolObject : Declared<CapacityPool> {
  Json status;
  std::vector<std::string> finalizers;

  // The spec, which must be valid, overruled by what the status says of the real nodes.
  [[nodiscard]] CapacityPool Real() const;
};

struct PodObject {
  std::string ns;
  std::string name;
  std::string node;
  std::string address;
  std::string service;  // These three are Spillway's labels.
  std::string group;
  std::string pool;
  std::string account;                         // A gateway's ServiceAccount.
  std::string job;                             // The Job that controls it, if one does.
  std::vector<std::string> killed_for_memory;  // The containers whose last end that was.
  Resources requests;
  bool is_gateway = false;
  bool goes_with_node = false;     // A DaemonSet's pod or a static one, which does not keep a node in use.
  bool has_own_stop_hook = false;  // A preStop hook that does more than sleep.
  bool ready = false;
  bool terminating = false;
  int deletion_cost = 0;

  bool operator==(const PodObject&) const = default;
};

struct NodeObject {
  std::string name;
  Labels labels;
  Resources allocatable;
  std::string machine;       // Its Cluster API Machine's name.
  std::string draining_for;  // The pool for which Spillway has cordoned it.
  TimePoint created;
  bool ready = false;
  bool unschedulable = false;
  bool has_notice = false;  // That it will be taken away.

  bool operator==(const NodeObject&) const = default;
};

struct NamespaceObject {
  Labels labels;
};

struct PriorityClassObject {
  int value = 0;
};

// Anything that the operator makes for a service.
struct ChildObject {
  std::string ns;
  std::string name;
  std::string service;
  std::string uid;
  std::string owner;        // The uid of its controller.
  std::string fingerprint;  // Of what the operator applies.

  // For a group's Deployment.
  std::string group;
  std::string pool;
  Resources requests;
  int replicas = 0;
  std::string refusal;  // Why the cluster will not make its pods, such as for a quota.

  bool operator==(const ChildObject&) const = default;
};

using Pods = std::vector<std::shared_ptr<const PodObject>>;
using Children = std::vector<std::shared_ptr<const ChildObject>>;

inline constexpr const char* kDeletionCostAnnotation = "controller.kubernetes.io/pod-deletion-cost";

std::optional<ServiceObject> TrimService(const Json& object);
std::optional<PoolObject> TrimPool(const Json& object);
std::optional<ModelProfile> TrimProfile(const Json& object);
// Gives nothing for a pod that has run to its end.
std::optional<PodObject> TrimPod(const Json& object);
std::optional<NodeObject> TrimNode(const Json& object);
NamespaceObject TrimNamespace(const Json& object);
ChildObject TrimChild(const Json& object);

// The value of a label or an annotation, or an empty string.
std::string LabelOf(const Json& object, const std::string& name);
std::string AnnotationOf(const Json& object, const std::string& name);

}  // namespace spillway
