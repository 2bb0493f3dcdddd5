#include "controllers/pool/scale_target.h"

#include <set>

#include "controllers/objects.h"

namespace spillway {
namespace {

// Cluster API's annotation for the Machine that goes first, and the value that tells ours from another's.
constexpr const char* kMark = "cluster.x-k8s.io/delete-machine";
constexpr const char* kOurMark = "spillway";

bool IsDeleting(const Json& object) { return !At(object, "/metadata/deletionTimestamp").is_null(); }

Result<> Done(const Result<Json>& reply) { return reply.ok() ? Result<>() : reply.error(); }

}  // namespace

Result<ScaleTarget> ScaleTarget::Read(kube::Client& client, const ScaleTargetRef& ref) {
  const Result<std::string> path = client.PathOf(ref.api_version, ref.kind, ref.ns, ref.name);
  if (!path.ok()) return path.error();
  ScaleTarget target(client);
  target.scale_path_ = *path + "/scale";
  const Result<Json> scale = client.Get(target.scale_path_);
  if (!scale.ok()) return scale.error();
  target.version_ = TextAt(*scale, "/metadata/resourceVersion");
  target.count_ = static_cast<int>(NumberAt(*scale, "/spec/replicas"));

  Result<> read;
  if (ref.api_version.starts_with("cluster.x-k8s.io/") &&
      (ref.kind == "MachineDeployment" || ref.kind == "MachinePool")) {
    read = target.ReadMachines(ref);
  } else if (ref.api_version.starts_with("karpenter.sh/") && ref.kind == "NodePool") {
    read = target.ReadKarpenterNodes(ref);
  }
  return read.ok() ? Result(target) : read.error();
}

Result<> ScaleTarget::ReadMachines(const ScaleTargetRef& ref) {
  const bool is_pool = ref.kind == "MachinePool";
  machines_path_ = kube::Resource{.api_version = ref.api_version, .plural = "machines"}.Collection(ref.ns);
  const Result<Json> listed = client_->List(
      kube::WithQuery(machines_path_, "labelSelector",
                      std::format("cluster.x-k8s.io/{}-name={}", is_pool ? "pool" : "deployment", ref.name)));
  if (!listed.ok()) return listed.error();
  std::set<std::string> sets;
  for (const Json& machine : *listed) {
    machines_.push_back({.name = TextAt(machine, "/metadata/name"),
                         .node = TextAt(machine, "/status/nodeRef/name"),
                         .marked = At(machine, "/metadata/annotations").contains(kMark),
                         .marked_by_us = AnnotationOf(machine, kMark) == kOurMark,
                         .deleting = IsDeleting(machine)});
    if (!IsDeleting(machine)) sets.insert(LabelOf(machine, "cluster.x-k8s.io/set-name"));
  }
  // Not every provider makes Machines for a MachinePool.
  has_machines_ = !is_pool || !machines_.empty();
  // A mark acts within one MachineSet, so during a rollout a machine of the other could go instead.
  if (has_machines_ && sets.size() <= 1) aim_ = is_pool ? Aim::kLikely : Aim::kSure;
  return {};
}

// Karpenter cannot be told which node to remove, and takes any that is empty. So the nodes that Spillway has
// cordoned count as marked only until the count is met, whichever node went.
Result<> ScaleTarget::ReadKarpenterNodes(const ScaleTargetRef& ref) {
  const Result<Json> listed = client_->List(kube::WithQuery(
      kube::kNodes.Collection(), "labelSelector", std::format("{}={}", kKarpenterPoolLabel, ref.name)));
  if (!listed.ok()) return listed.error();
  const bool is_shrinking = std::ranges::count(*listed, false, IsDeleting) > count_;
  for (const Json& node : *listed) {
    const std::string name = TextAt(node, "/metadata/name");
    const bool is_ours =
        At(node, "/spec/unschedulable") == true && !AnnotationOf(node, kDrainingAnnotation).empty();
    machines_.push_back(
        {.name = name, .node = name, .marked = is_shrinking && is_ours, .deleting = IsDeleting(node)});
  }
  has_machines_ = true;
  aim_ = Aim::kSure;
  return {};
}

Result<> ScaleTarget::Mark(const std::string& machine) {
  if (machines_path_.empty()) return {};
  return Done(client_->MergePatch(machines_path_ + "/" + machine,
                                  {{"metadata", {{"annotations", {{kMark, kOurMark}}}}}}));
}

Result<> ScaleTarget::Resize(int count) {
  return Done(client_->MergePatch(
      scale_path_, {{"metadata", {{"resourceVersion", version_}}}, {"spec", {{"replicas", count}}}}));
}

}  // namespace spillway
