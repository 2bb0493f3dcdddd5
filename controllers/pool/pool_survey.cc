#include "controllers/pool/pool_survey.h"

#include "lib/api/profiling_report.h"

namespace spillway {
namespace {

std::string GroupKey(const auto& object) {
  return std::format("{}/{}/{}", object.ns, object.service, object.group);
}

// A Deployment is made just before the status lists its group. This allows for a slow write, and for the
// difference between our clock and the API server's.
constexpr Seconds kAwaitsItsPlan = 1min;

// How many replicas `deployment` is to have on `pool`. Returns nullopt if the Deployment is not Spillway's,
// whatever its labels say.
std::optional<int> Planned(const Cluster& cluster, const PoolObject& pool, const ChildObject& deployment,
                           TimePoint now) {
  const auto service = cluster.services.Find(kube::Key(deployment.ns, deployment.service));
  if (!service) return std::nullopt;
  // A Deployment that is being profiled belongs to its Job, and has a single replica.
  if (deployment.group.starts_with(kTrialGroupPrefix)) {
    const bool allowed = !service->source.is_null() && cluster.WhyClosed(pool, deployment.ns).empty();
    return allowed ? std::optional(1) : std::nullopt;
  }
  const Group* group = service->plan.FindGroup(deployment.group);
  if (service->subject.uid != deployment.owner || (group != nullptr && group->pool != deployment.pool))
    return std::nullopt;
  if (group != nullptr) return group->replicas;
  return now - deployment.created < kAwaitsItsPlan ? std::min(deployment.replicas, 1) : 0;
}

void SurveyGroups(const Cluster& cluster, const PoolObject& pool, TimePoint now, PoolSurvey& survey) {
  for (const auto& deployment : cluster.ChildCache(kube::kDeployments).All()) {
    if (deployment->pool != pool.subject.name) continue;
    const std::optional<int> planned = Planned(cluster, pool, *deployment, now);
    if (!planned) continue;
    const std::string key = GroupKey(*deployment);
    survey.state.groups[key] = {
        .requests = deployment->requests, .planned = *planned, .replicas = deployment->replicas};
    survey.deployments[key] = kube::kDeployments.Path(deployment->ns, deployment->name);
  }
}

void MakeRoomFor(const PodObject& stranger, PoolState::Node& node) {
  Take(node.room, stranger.requests);
  if (!stranger.goes_with_node) node.removable = false;
}

// Sets each group's requests from its real pods, because admission may add sidecars that the Deployment does
// not show. Uses the smallest pending pod, or else the smallest scheduled one, because anyone in the
// namespace can give a larger pod the group's labels.
void SizeGroups(const Pods& replicas, PoolState& state) {
  std::map<std::string, const PodObject*> models;
  const auto rank = [](const PodObject& pod) {
    return std::tuple<bool, const Resources&>(!pod.node.empty(), pod.requests);
  };
  for (const auto& pod : replicas) {
    const PodObject*& model = models.try_emplace(GroupKey(*pod), pod.get()).first->second;
    if (rank(*pod) < rank(*model)) model = pod.get();
  }
  for (auto& [name, group] : state.groups) {
    if (const auto model = models.find(name); model != models.end()) group.requests = model->second->requests;
  }
}

void SurveyPods(const Cluster& cluster, const std::string& pool, PoolSurvey& survey) {
  PoolState& state = survey.state;
  std::map<std::string, PoolState::Node*> nodes;
  for (PoolState::Node& node : state.nodes) nodes[node.name] = &node;
  Pods replicas;
  for (const auto& pod : cluster.own_pods.All()) {
    if (!survey.Counts(*pod)) continue;
    if (pod->pool == pool && (pod->terminating || state.groups.contains(GroupKey(*pod)))) {
      replicas.push_back(pod);
    } else if (const auto node = nodes.find(pod->node); node != nodes.end()) {
      MakeRoomFor(*pod, *node->second);
    }
  }
  SizeGroups(replicas, state);
  for (const auto& pod : replicas) {
    state.pods.push_back({.name = kube::Key(pod->ns, pod->name),
                          .group = GroupKey(*pod),
                          .node = pod->node,
                          .ready = pod->ready,
                          .terminating = pod->terminating,
                          .deletion_cost = pod->deletion_cost});
    const auto node = nodes.find(pod->node);
    if (pod->terminating || node == nodes.end()) continue;
    // The packing counts this pod at its group's size, so correct the node's room by the difference.
    const Resources& counted = state.groups.at(state.pods.back().group).requests;
    if (counted == pod->requests) continue;
    Take(node->second->room, counted, -1);
    Take(node->second->room, pod->requests);
  }
}

// The replicas of a service in mode Hold are not moved to empty a node.
void PinHeldReplicas(const Cluster& cluster, PoolSurvey& survey) {
  std::set<std::string> pinned;
  for (const auto& service : cluster.services.All()) {
    if (!service->spec.ok() || service->spec->mode != Mode::kHold) continue;
    for (const auto& pod : cluster.own_pods.Indexed(kube::Key(service->subject.ns, service->subject.name))) {
      if (pod->ready && !pod->group.empty()) pinned.insert(pod->node);
    }
  }
  for (PoolState::Node& node : survey.state.nodes) {
    if (pinned.contains(node.name) && !node.doomed && !node.draining) node.removable = false;
  }
}

class NodeSurveyor {
 public:
  NodeSurveyor(const Cluster& cluster, const std::string& name, const NodePool& pool,
               const ScaleTarget* target, std::string_view drifted, TimePoint now, PoolSurvey& survey)
      : cluster_(cluster),
        name_(name),
        pool_(pool),
        has_machines_(target != nullptr && target->has_machines()),
        drifted_(drifted),
        now_(now),
        survey_(survey) {
    if (target != nullptr) unseen_ = target->machines();
  }

  void Run() {
    for (const auto& node : cluster_.nodes.All()) AddNode(*node);
    for (const ScaleTarget::Machine& machine : unseen_) {
      if (machine.deleting) continue;
      const std::string stand_in = "machine/" + machine.name;
      survey_.machines[stand_in] = machine.name;
      // A machine whose node is not in the cache yet may already have pods, so it is not removable.
      survey_.state.nodes.push_back({.name = stand_in,
                                     .room = pool_.allocatable,
                                     .removable = machine.node.empty(),
                                     .condemned = machine.marked,
                                     .registered = false});
    }
  }

 private:
  void AddNode(const NodeObject& node) {
    const auto found = std::ranges::find_if(
        unseen_, [&](const auto& each) { return each.node == node.name || each.name == node.machine; });
    const bool selected = Matches(pool_.selector, node.labels);
    if (found == unseen_.end() && !selected) return;

    PoolState::Node described = Describe(node);
    if (found == unseen_.end()) {
      if (has_machines_ && described.draining) return;  // The node's machine has gone already.
      described.removable = described.removable && pool_.scaling == Scaling::kAutoscaler;
      described.counted = !has_machines_;
    } else {
      const ScaleTarget::Machine machine = std::move(*found);
      unseen_.erase(found);
      if (machine.deleting) return AddLeaving(std::move(described));
      survey_.machines[node.name] = machine.name;
      // A deletion mark on a node that is not draining comes from someone else, and must not lower the count.
      described.condemned = machine.marked && described.draining;
      described.marked_by_another = machine.marked && !described.draining;
      // The exception is a machine that Spillway marked while it was starting, before failing to lower the
      // count. That machine must go, because its mark keeps any other from being removed.
      if (described.marked_by_another && machine.marked_by_us) described.doomed = true;
    }

    const auto strangers = cluster_.other_pods.Indexed(node.name);
    if (node.ready && selected) Measure(described.room, strangers);
    if (IsLost(node)) survey_.lost.insert(node.name);
    for (const auto& pod : strangers) {
      if (survey_.Counts(*pod)) MakeRoomFor(*pod, described);
    }
    survey_.state.nodes.push_back(std::move(described));
  }

  // A node whose machine is being deleted matters only while the drain waits for replicas on it.
  void AddLeaving(PoolState::Node node) {
    const bool has_replicas = std::ranges::any_of(cluster_.own_pods.All(), [&](const auto& pod) {
      return pod->node == node.name && pod->pool == name_ && !pod->terminating;
    });
    if (!has_replicas) return;
    node.doomed = true;
    node.open = node.removable = node.counted = false;
    survey_.state.nodes.push_back(std::move(node));
  }

  [[nodiscard]] bool IsYoung(const NodeObject& node) const {
    return now_ - node.created < (2 * pool_.startup) + 1min;
  }
  [[nodiscard]] bool IsLost(const NodeObject& node) const { return !node.ready && !IsYoung(node); }

  [[nodiscard]] PoolState::Node Describe(const NodeObject& node) const {
    const bool draining = node.unschedulable && node.draining_for == name_;
    const bool closed_by_another = node.unschedulable && !draining;
    // A cordon is the only notice that most drains give.
    const bool doomed = node.has_notice || closed_by_another || node.name == drifted_ || IsLost(node);
    PoolState::Node described{.name = node.name,
                              .room = node.allocatable,
                              .open = !doomed,
                              .removable = !closed_by_another,
                              .draining = draining,
                              .doomed = doomed};
    // Devices are listed only once their plugin runs, which is some time after the node has registered.
    for (const auto& [resource, amount] : pool_.allocatable) {
      if (IsYoung(node) && Amount(described.room, resource) == 0) described.room[resource] = amount;
    }
    return described;
  }

  void Measure(Resources room, const std::vector<std::shared_ptr<const PodObject>>& pods) {
    ++survey_.ready_nodes;
    for (const auto& pod : pods) {
      if (pod->goes_with_node) Take(room, pod->requests);
    }
    for (const auto& [resource, declared] : pool_.allocatable) {
      // Ignore a zero amount: a failed device on one node says nothing about the next node.
      if (const double amount = Amount(room, resource); amount > 0) {
        double& least = survey_.allocatable.try_emplace(resource, amount).first->second;
        least = std::min(least, amount);
      }
    }
  }

  const Cluster& cluster_;
  const std::string& name_;
  const NodePool& pool_;
  bool has_machines_;
  std::string_view drifted_;
  TimePoint now_;
  PoolSurvey& survey_;
  std::vector<ScaleTarget::Machine> unseen_;  // The machines whose nodes have not been added yet.
};

// Keeps all the nodes if lowering the scale target's count could remove the wrong one.
void GuardAgainstMisses(const ScaleTarget& target, PoolSurvey& survey) {
  std::vector<PoolState::Node>& nodes = survey.state.nodes;
  const bool all_ours =
      std::ranges::all_of(nodes, [](const auto& node) { return node.removable || !node.counted; });
  if (target.aim() == ScaleTarget::Aim::kSure || (target.aim() == ScaleTarget::Aim::kLikely && all_ours))
    return;
  for (PoolState::Node& node : nodes) node.removable = node.condemned = false;
}

}  // namespace

PoolSurvey Survey(const Cluster& cluster, const PoolObject& pool, const ScaleTarget* target,
                  std::string_view drifted, TimePoint now) {
  PoolSurvey survey;
  survey.state.count = target == nullptr ? 0 : target->count();
  SurveyGroups(cluster, pool, now, survey);
  NodeSurveyor(cluster, pool.subject.name, pool.spec->nodes.value(), target, drifted, now, survey).Run();
  SurveyPods(cluster, pool.subject.name, survey);
  if (target != nullptr) GuardAgainstMisses(*target, survey);
  PinHeldReplicas(cluster, survey);
  return survey;
}

}  // namespace spillway
