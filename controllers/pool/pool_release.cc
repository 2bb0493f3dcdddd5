#include "controllers/pool/pool_release.h"

namespace spillway {
namespace {

constexpr const char* kFinalizer = "spillway.dev/nodes";

}  // namespace

Holdings HoldingsOf(const PoolSurvey& survey, const PoolStep& step, const ScaleTarget* target) {
  const PoolState& state = survey.state;
  if (!state.groups.empty() || !state.pods.empty() || !step.cordon.empty() ||
      std::ranges::any_of(state.nodes, &PoolState::Node::draining))
    return Holdings::kOwn;
  if (target == nullptr || !target->has_machines() || state.count == 0) return Holdings::kNone;
  return state.count > step.needed ? Holdings::kOwn : Holdings::kBusyNodes;
}

Result<> SetFinalizer(kube::Client& client, const PoolObject& pool, bool wanted) {
  std::vector<std::string> finalizers = pool.finalizers;
  const bool had = std::erase(finalizers, kFinalizer) > 0;
  if (had == wanted || (wanted && pool.deleting)) return {};
  if (wanted) finalizers.emplace_back(kFinalizer);
  return kube::UnlessGone(
      client.MergePatch(kube::kCapacityPools.Path("", pool.subject.name),
                        {{"metadata", {{"resourceVersion", pool.version}, {"finalizers", finalizers}}}}));
}

StatusWriter::Finding DeletionProgress(const PoolSurvey& survey) {
  if (survey.state.groups.empty()) return Awaits("Ready", "Deleting", "Its nodes are being released.");
  const std::string& group = survey.state.groups.begin()->first;
  return Fails("Ready", "InUse",
               std::format("The pool goes once its replicas have. If this lasts, give InferenceService {} "
                           "another pool and mode Manage, or delete it.",
                           group.substr(0, group.rfind('/'))));
}

}  // namespace spillway
