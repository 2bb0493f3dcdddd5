#include "planner/rollout/packing.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <unordered_map>

#include "planner/tuning.h"

namespace spillway {
namespace {

using Pod = PoolState::Pod;

// The deletion cost of a pod that should go. The ReplicaSet controller deletes the cheapest pods first.
constexpr int kGoesFirst = -1;

// A node, with the pods on it and what packing has decided for it.
struct Bin {
  const PoolState::Node* node = nullptr;
  std::vector<const Pod*> pods;  // Those not terminating.
  bool empty = true;
  double fullness = 0;
  bool draining = false;

  // Set by Pack.
  Resources room;
  bool used = false;
};

// The result of Pack: the pods that stay where they are, and the nodes to add for the rest.
struct Packing {
  std::set<const Pod*> kept;
  int new_nodes = 0;
};

double Size(const Resources& requests, const NodePool& pool) {
  return 1.0 / std::max(1, CountThatFit(requests, pool.allocatable));
}

// The nodes, those most worth keeping first. Of two with no replica to keep, one that still has a stopping
// replica comes last, since its room is not free until that has drained.
std::vector<Bin> MakeBins(const NodePool& pool, const PoolState& state) {
  std::vector<Bin> bins;
  std::unordered_map<std::string_view, size_t> by_name;
  for (const PoolState::Node& node : state.nodes) {
    by_name[node.name] = bins.size();
    bins.push_back({.node = &node, .draining = node.draining || node.condemned || node.doomed});
  }
  for (const Pod& pod : state.pods) {
    const auto where = by_name.find(pod.node);
    if (where == by_name.end()) continue;
    Bin& bin = bins[where->second];
    bin.empty = false;
    const auto group = state.groups.find(pod.group);
    if (pod.terminating || group == state.groups.end()) continue;
    bin.pods.push_back(&pod);
    bin.fullness += Size(group->second.requests, pool) * (pod.ready ? 1 : tuning::kUnreadyWeight);
  }
  std::ranges::stable_sort(bins, {}, [](const Bin& bin) {
    return std::tuple(bin.draining, bin.node->removable, !bin.node->open, -bin.fullness,
                      !bin.node->registered, !bin.empty);
  });
  return bins;
}

// Keeps the planned pods where they are, Ready ones first. Returns how many more each group needs.
std::map<std::string, int> KeepInPlace(const PoolState& state, std::vector<Bin>& bins, Packing& packing) {
  std::map<std::string, int> missing;
  for (const auto& [name, group] : state.groups) missing[name] = group.planned;
  for (Bin& bin : bins) {
    bin.room = bin.node->room;
    bin.used = false;
  }
  for (const bool ready : {true, false}) {
    for (Bin& bin : bins) {
      for (const Pod* pod : bin.pods) {
        if (bin.draining || pod->ready != ready || missing[pod->group] == 0) continue;
        --missing[pod->group];
        packing.kept.insert(pod);
        Take(bin.room, state.groups.at(pod->group).requests);
        bin.used = true;
      }
    }
  }
  return missing;
}

// Keeps the planned number of pods where they are, and finds room for the missing ones, largest first.
Packing Pack(const NodePool& pool, const PoolState& state, std::vector<Bin>& bins) {
  Packing packing;
  std::vector<std::pair<const Resources*, int>> homeless;
  for (const auto& [name, count] : KeepInPlace(state, bins, packing)) {
    if (count > 0) homeless.emplace_back(&state.groups.at(name).requests, count);
  }
  std::ranges::stable_sort(homeless, std::greater{},
                           [&](const auto& kind) { return Size(*kind.first, pool); });
  std::vector<Resources> new_rooms;
  for (auto& [requests, count] : homeless) {
    const auto fill = [&](Resources& room) {
      const int placed = count == 0 ? 0 : std::min(count, CountThatFit(*requests, room));
      if (placed > 0) Take(room, *requests, placed);
      count -= placed;
      return placed > 0;
    };
    for (const bool used : {true, false}) {
      for (Bin& bin : bins) {
        if (bin.used == used && !bin.draining && bin.node->open && fill(bin.room)) bin.used = true;
      }
    }
    for (Resources& room : new_rooms) fill(room);
    for (Resources room = pool.allocatable; fill(room); room = pool.allocatable) new_rooms.push_back(room);
  }
  packing.new_nodes = static_cast<int>(new_rooms.size());
  return packing;
}

int NodesOf(const std::vector<Bin>& bins, const Packing& packing) {
  return static_cast<int>(std::ranges::count(bins, true, &Bin::used)) + packing.new_nodes;
}

// Like Pack, but takes draining nodes back into use before adding new ones, unless they are being emptied for
// a replica that has no room.
Packing PackReclaiming(const NodePool& pool, const PoolState& state, std::vector<Bin>& bins) {
  Packing packing = Pack(pool, state, bins);
  if (packing.new_nodes == 0) return packing;
  std::vector<Bin> trial = bins;
  Packing reclaimed = packing;
  for (auto next = trial.begin(); reclaimed.new_nodes > 0 && next != trial.end();) {
    for (int wanted = reclaimed.new_nodes; wanted > 0 && next != trial.end(); ++next) {
      if (!next->draining || next->node->condemned || next->node->doomed) continue;
      next->draining = false;
      --wanted;
    }
    reclaimed = Pack(pool, state, trial);
  }
  if (NodesOf(trial, reclaimed) > std::max(pool.max, NodesOf(bins, packing)) &&
      reclaimed.new_nodes >= packing.new_nodes)
    return packing;
  bins = std::move(trial);
  return reclaimed;
}

// While all is calm, starts to empty the emptiest node if its replicas fit on the others. On a full pool that
// may be the only way to make room for a large replica.
void Consolidate(const NodePool& pool, const PoolState& state, std::vector<Bin>& bins, Packing& packing) {
  const bool crowded = NodesOf(bins, packing) > pool.max;
  const auto is_settled = [&](const Pod& pod) {
    return pod.node.empty() ? crowded : pod.ready && packing.kept.contains(&pod);
  };
  const bool calm =
      (packing.new_nodes == 0 || crowded) && std::ranges::all_of(state.pods, is_settled) &&
      std::ranges::all_of(bins, [](const Bin& bin) { return bin.used != bin.empty || bin.node->doomed; });
  if (!calm || std::ranges::count(bins, true, &Bin::used) <= std::max(1, pool.min)) return;
  const auto last = std::ranges::find(bins | std::views::reverse, true, &Bin::used);
  if (!last->node->removable) return;

  std::vector<Bin> trial = bins;
  trial[&*last - bins.data()].draining = true;
  Packing tighter = Pack(pool, state, trial);
  if (tighter.new_nodes > packing.new_nodes || NodesOf(trial, tighter) >= NodesOf(bins, packing)) return;
  bins = std::move(trial);
  packing = std::move(tighter);
}

// Drains the nodes that nothing needs, down to the pool's minimum. Returns how many of the scale
// target's nodes stay.
int ChooseNodes(const NodePool& pool, int new_nodes, std::vector<Bin>& bins) {
  const auto must_stay = [](const Bin& bin) {
    return !bin.node->condemned && !bin.node->doomed && (bin.used || !bin.node->removable);
  };
  auto staying = static_cast<int>(
      std::ranges::count_if(bins, [&](const Bin& bin) { return must_stay(bin) && bin.node->counted; }));
  for (Bin& bin : bins) {
    bin.draining = !must_stay(bin);
    if (!bin.draining || bin.node->condemned || bin.node->doomed || staying + new_nodes >= pool.min) continue;
    bin.draining = false;
    ++staying;
  }
  return staying;
}

void StepPods(const PoolState& state, const std::vector<Bin>& bins, const Packing& packing, PoolStep& step) {
  std::map<std::string, int> ready;
  std::map<std::string, int> moving;
  for (const Bin& bin : bins) {
    for (const Pod* pod : bin.pods) {
      const bool kept = packing.kept.contains(pod);
      if (const int cost = kept ? 0 : kGoesFirst; cost != pod->deletion_cost)
        step.deletion_costs[pod->name] = cost;
      if (pod->ready && kept) ++ready[pod->group];
      // A pod that is not Ready serves nobody, so it can go before its replacement arrives, unless its
      // node is doomed.
      if (!kept && bin.draining && (pod->ready || bin.node->doomed)) ++moving[pod->group];
    }
  }
  for (const auto& [name, group] : state.groups) {
    // Kubernetes deletes pods that are not Ready first, whatever their deletion cost, so all moving pods stay
    // until all their replacements are Ready.
    const int replicas = group.planned + (ready[name] < group.planned ? moving[name] : 0);
    if (replicas != group.replicas) step.replicas[name] = replicas;
  }
}

void StepCordons(const std::vector<Bin>& bins, PoolStep& step) {
  for (const Bin& bin : bins) {
    // A node that is someone else's to close is left as it is.
    if (bin.draining == bin.node->draining || !bin.node->registered ||
        (bin.draining && !bin.node->open && !bin.node->removable))
      continue;
    (bin.draining ? step.cordon : step.uncordon).push_back(bin.node->name);
  }
}

void StepNodes(const NodePool& pool, const PoolState& state, const std::vector<Bin>& bins, PoolStep& step) {
  int live = 0;
  int condemned = 0;
  int leaving = 0;
  for (const Bin& bin : bins) {
    live += bin.node->counted ? 1 : 0;
    condemned += bin.node->condemned ? 1 : 0;
    leaving += bin.node->doomed && bin.node->counted ? 1 : 0;
  }
  // The count is lowered only while it matches the machines, and only by the number that are marked, so
  // that no other machine can be chosen to go. A machine that was marked while starting may have been
  // given pods since.
  const auto is_unsafe = [](const Bin& bin) {
    return bin.node->marked_by_another || (bin.node->condemned && !bin.empty);
  };
  if (live == state.count && std::ranges::none_of(bins, is_unsafe)) {
    for (const Bin& bin : bins) {
      const bool closed = bin.node->draining || !bin.node->registered;
      if (bin.draining && closed && bin.empty && bin.node->removable && !bin.node->condemned)
        step.condemn.push_back(bin.node->name);
    }
    step.count -= condemned + static_cast<int>(step.condemn.size());
  }
  const bool shrinking = step.count < state.count || (condemned > 0 && live > state.count);
  if (!shrinking) step.count = std::max(step.count, std::min(step.needed + leaving, pool.max));
}

}  // namespace

PoolStep PackPool(const NodePool& pool, const PoolState& state) {
  std::vector<Bin> bins = MakeBins(pool, state);
  Packing packing = PackReclaiming(pool, state, bins);
  PoolStep step{.count = state.count};
  if (pool.scaling != Scaling::kFixed) Consolidate(pool, state, bins, packing);
  if (pool.scaling == Scaling::kScaleTarget) {
    step.needed =
        std::clamp(ChooseNodes(pool, packing.new_nodes, bins) + packing.new_nodes, pool.min, pool.max);
    StepNodes(pool, state, bins, step);
  } else {
    step.needed = NodesOf(bins, packing);
    for (Bin& bin : bins) bin.draining = bin.draining && (bin.node->doomed || !bin.empty);
  }
  StepCordons(bins, step);
  StepPods(state, bins, packing, step);
  return step;
}

PoolStep NextStep(const NodePool& pool, PoolState state) {
  PoolStep step = PackPool(pool, state);
  if (step.count <= state.count) return step;
  std::map<std::string, int> existing;
  for (const PoolState::Pod& pod : state.pods) existing[pod.group] += pod.terminating ? 0 : 1;
  for (auto& [name, group] : state.groups) group.planned = std::min(group.planned, existing[name]);
  step.count = std::clamp(PackPool(pool, state).count, state.count, step.count);
  return step;
}

}  // namespace spillway
