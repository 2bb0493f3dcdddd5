#include "controllers/pool/scale_target.h"

#include <set>

#include "controllers/objects.h"

namespace spillway {
namespace {

constexpr const char* kOurMark = "spillway";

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

// Lists the objects that stand for machines, and records each in `machines_`. The caller fills in `node`.
Result<Json> ScaleTarget::List(std::string path, const std::string& selector, const char* mark) {
  machines_path_ = std::move(path);
  mark_ = mark;
  Result<Json> listed = client_->List(kube::WithQuery(machines_path_, "labelSelector", selector));
  if (!listed.ok()) return listed;
  for (const Json& machine : *listed) {
    machines_.push_back({.name = TextAt(machine, "/metadata/name"),
                         .marked = At(machine, "/metadata/annotations").contains(mark_),
                         .marked_by_us = AnnotationOf(machine, mark_) == kOurMark,
                         .deleting = !At(machine, "/metadata/deletionTimestamp").is_null()});
  }
  return listed;
}

Result<> ScaleTarget::ReadMachines(const ScaleTargetRef& ref) {
  const bool is_pool = ref.kind == "MachinePool";
  const Result<Json> listed =
      List(kube::Resource{.api_version = ref.api_version, .plural = "machines"}.Collection(ref.ns),
           std::format("cluster.x-k8s.io/{}-name={}", is_pool ? "pool" : "deployment", ref.name),
           "cluster.x-k8s.io/delete-machine");
  if (!listed.ok()) return listed.error();
  std::set<std::string> sets;
  for (size_t i = 0; i < machines_.size(); ++i) {
    machines_[i].node = TextAt((*listed)[i], "/status/nodeRef/name");
    if (!machines_[i].deleting) sets.insert(LabelOf((*listed)[i], "cluster.x-k8s.io/set-name"));
  }
  // Not every provider makes Machines for a MachinePool.
  if (is_pool && machines_.empty()) machines_path_.clear();
  // A mark acts within one MachineSet, so during a rollout a machine of the other could go instead.
  if (has_machines() && sets.size() <= 1) aim_ = is_pool ? Aim::kLikely : Aim::kSure;
  return {};
}

// Karpenter cannot be told which node to remove, but removes empty nodes first. Only Spillway reads the mark.
Result<> ScaleTarget::ReadKarpenterNodes(const ScaleTargetRef& ref) {
  const Result<Json> listed =
      List(kube::kNodes.Collection(), "karpenter.sh/nodepool=" + ref.name, "spillway.dev/condemned");
  if (!listed.ok()) return listed.error();
  for (Machine& machine : machines_) machine.node = machine.name;
  aim_ = Aim::kSure;
  return {};
}

Result<> ScaleTarget::Mark(const std::string& machine) {
  return Done(client_->MergePatch(machines_path_ + "/" + machine,
                                  {{"metadata", {{"annotations", {{mark_, kOurMark}}}}}}));
}

Result<> ScaleTarget::Resize(int count) {
  return Done(client_->MergePatch(
      scale_path_, {{"metadata", {{"resourceVersion", version_}}}, {"spec", {{"replicas", count}}}}));
}

}  // namespace spillway
