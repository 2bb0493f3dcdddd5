#include "simulator/node_pool.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

namespace spillway::simulator {

using Node = PoolState::Node;
using Pod = PoolState::Pod;

SimulatedPool::SimulatedPool(std::string name, NodePool pool, const Hardships& hardships, Observer& observer,
                             Interference& interference)
    : name_(std::move(name)),
      pool_(std::move(pool)),
      boot_(hardships.boot),
      drain_(hardships.drain),
      observer_(observer),
      interference_(interference) {
  if (pool_.scaling == Scaling::kFixed) pool_.min = pool_.max;
  pool_.scaling = Scaling::kScaleTarget;
  if (hardships.availability.contains(name_)) availability_ = hardships.availability.at(name_);
  if (hardships.barren_pools.contains(name_)) availability_.nodes = {0};
}

void SimulatedPool::Ask(const std::string& group, const Demand& demand) {
  PoolState::Group& asked = state_.groups[group];
  pass_is_due_ = pass_is_due_ || asked.planned != demand.replicas;
  asked.planned = demand.replicas;
  if (demand.replicas == 0) return;
  asked.requests = demand.requests;
  startups_[group] = demand.startup;
  drains_[group] = demand.drain;
}

void SimulatedPool::Advance(TimePoint now) {
  if (!std::exchange(pass_is_due_, false) && now < NextEvent()) return;
  retry_at_ = kNever;
  while (now >= NextPeriod()) ++period_;
  Deliver(now);
  FinishChanges(now);
  while (Step(now)) {
  }
}

TimePoint SimulatedPool::NextEvent() const {
  TimePoint next = std::min(NextPeriod(), retry_at_);
  for (const auto& [name, time] : lingering_) next = retry_at_ == kNever ? std::min(next, time) : next;
  for (const auto& [name, time] : changing_) next = std::min(next, time);
  return next;
}

TimePoint SimulatedPool::NextPeriod() const {
  return period_ + 1 < availability_.nodes.size() ? TimePoint(availability_.period * (period_ + 1)) : kNever;
}

void SimulatedPool::Close(TimePoint now) {
  while (!ordered_.empty()) Release(std::string(ordered_.begin()->first), now);
}

std::vector<std::string> SimulatedPool::Ready(const std::string& group) const {
  std::vector<std::string> ready;
  for (const Pod& pod : state_.pods) {
    if (pod.ready && pod.group == group) ready.push_back(pod.name);
  }
  return ready;
}

void SimulatedPool::LoseNode(const std::string& node, TimePoint now) {
  Remove(node, now);
  pass_is_due_ = true;
}

void SimulatedPool::KillReplica(const std::string& pod) {
  Replace([&](const Pod& each) { return each.name == pod; });
  pass_is_due_ = true;
}

void SimulatedPool::SetDelivering(bool delivering) {
  delivering_ = delivering;
  pass_is_due_ = true;
}

// One pass of the operator, and the cluster's answer to it. Returns whether another is due.
bool SimulatedPool::Step(TimePoint now) {
  const PoolStep step = NextStep(pool_, state_);
  needed_ = step.needed;
  MovePods(step, now);
  const bool removed = Resize(step, now);
  const bool started = FinishChanges(now);
  const bool scheduled = Schedule(now);
  const bool changed = FinishChanges(now) || started || (scheduled && !begun_) || !step.cordon.empty() ||
                       removed || !step.replicas.empty();
  return changed && retry_at_ == kNever;
}

bool SimulatedPool::MayWrite(TimePoint now) {
  if (retry_at_ == kNever && !interference_.AllowsWrite(name_, now)) retry_at_ = now + 1s;
  return retry_at_ == kNever;
}

void SimulatedPool::MovePods(const PoolStep& step, TimePoint now) {
  for (const std::string& node : step.uncordon) {
    if (MayWrite(now)) std::ranges::find(state_.nodes, node, &Node::name)->draining = false;
  }
  for (const std::string& node : step.cordon) {
    if (MayWrite(now)) std::ranges::find(state_.nodes, node, &Node::name)->draining = true;
  }
  for (const auto& [pod, cost] : step.deletion_costs) {
    if (MayWrite(now)) std::ranges::find(state_.pods, pod, &Pod::name)->deletion_cost = cost;
  }
  for (const auto& [group, replicas] : step.replicas) {
    if (MayWrite(now)) Scale(group, replicas, now);
  }
}

void SimulatedPool::Scale(const std::string& group, int replicas, TimePoint now) {
  int& count = state_.groups.at(group).replicas;
  for (; count < replicas; ++count)
    state_.pods.push_back({.name = std::format("p{}", ++names_), .group = group});
  for (; count > replicas; --count) {
    // Choose the pod to remove in the same order as the ReplicaSet controller.
    const auto victim = std::ranges::min_element(state_.pods | std::views::reverse, {}, [&](const Pod& pod) {
      return std::tuple(pod.group != group || pod.terminating, !pod.node.empty(), pod.ready,
                        pod.deletion_cost);
    });
    const Seconds drain = std::max(drain_, drains_[group]);
    if (drain > 0s && !victim->node.empty()) {
      victim->ready = false;
      victim->terminating = true;
      changing_[victim->name] = now + drain;
    } else {
      changing_.erase(victim->name);
      state_.pods.erase(std::next(victim).base());
    }
  }
}

// Returns whether it removed a node.
bool SimulatedPool::Resize(const PoolStep& step, TimePoint now) {
  std::erase_if(lingering_,
                [&](const auto& entry) { return std::ranges::count(step.condemn, entry.first) == 0; });
  int count = step.count;
  for (const std::string& node : step.condemn) {
    if (ordered_.contains(node) && now < lingering_.try_emplace(node, now + pool_.linger).first->second) {
      ++count;
    } else if (MayWrite(now)) {
      std::ranges::find(state_.nodes, node, &Node::name)->condemned = true;
    }
  }
  if (count != state_.count && MayWrite(now)) state_.count = count;
  const bool removes = std::ssize(state_.nodes) > state_.count;
  // The cloud takes the marked nodes first, and then the oldest.
  while (std::ssize(state_.nodes) > state_.count)
    Remove(std::string(std::ranges::max_element(state_.nodes, {}, &Node::condemned)->name), now);
  Deliver(now);
  return removes;
}

// Starts ordered nodes while the cloud has machines, and takes back the newest nodes when it has too few.
void SimulatedPool::Deliver(TimePoint now) {
  const int available = availability_.nodes[period_];
  while (std::ssize(ordered_) > available) {
    Remove(std::string(
               std::ranges::max_element(ordered_, {}, [](const auto& entry) { return entry.second; })->first),
           now);
  }
  while (std::ssize(state_.nodes) < state_.count) {
    state_.nodes.push_back(
        {.name = std::format("n{}", ++names_), .room = pool_.allocatable, .registered = false});
  }
  for (const Node& node : state_.nodes) {
    if (node.registered || !delivering_ || std::ssize(ordered_) == available ||
        !ordered_.emplace(node.name, now).second)
      continue;
    changing_[node.name] = now + Delay(pool_.startup);
  }
}

void SimulatedPool::Remove(const std::string& node, TimePoint now) {
  Release(node, now);
  changing_.erase(node);
  lingering_.erase(node);
  std::erase_if(state_.nodes, [&](const Node& each) { return each.name == node; });
  Replace([&](const Pod& pod) { return pod.node == node; });
}

// Replaces the pods that `is_lost` selects, as their Deployments would.
void SimulatedPool::Replace(const std::function<bool(const Pod&)>& is_lost) {
  std::erase_if(state_.pods, [&](const Pod& pod) {
    return is_lost(pod) && pod.terminating && changing_.erase(pod.name) > 0;
  });
  for (Pod& pod : state_.pods) {
    if (!is_lost(pod)) continue;
    changing_.erase(pod.name);
    pod = {.name = std::format("p{}", ++names_), .group = pod.group};
  }
}

void SimulatedPool::Release(const std::string& node, TimePoint now) {
  const auto order = ordered_.extract(node);
  if (order.empty()) return;
  const Seconds billed = std::max(now - order.mapped(), pool_.minimum_billed);
  observer_.OnNode({.pool = name_,
                    .name = node,
                    .ordered = order.mapped(),
                    .released = now,
                    .cost = pool_.price_per_hour * (billed / 1h)});
}

// Binds each pending pod to the node with the most pods that has room, as their affinity asks.
bool SimulatedPool::Schedule(TimePoint now) {
  if (std::ranges::none_of(state_.pods, [](const Pod& pod) { return pod.node.empty(); })) return false;
  struct Seat {
    Resources room;
    int pods = 0;
  };
  std::map<std::string_view, Seat> seats;
  for (const Node& node : state_.nodes) {
    if (node.registered && !node.draining) seats[node.name].room = node.room;
  }
  const auto take = [&](Seat& seat, const Pod& pod) {
    Take(seat.room, state_.groups.at(pod.group).requests);
    ++seat.pods;
  };
  for (const Pod& pod : state_.pods) {
    if (const auto seat = seats.find(pod.node); seat != seats.end()) take(seat->second, pod);
  }

  bool any = false;
  std::set<std::string_view> homeless;  // Groups for which there is no room left.
  for (Pod& pod : state_.pods) {
    if (!pod.node.empty() || homeless.contains(pod.group)) continue;
    const Resources& requests = state_.groups.at(pod.group).requests;
    const auto score = [&](const auto& seat) {
      return CountThatFit(requests, seat.second.room) > 0 ? seat.second.pods : -1;
    };
    const auto best = std::ranges::max_element(seats, {}, score);
    if (best == seats.end() || score(*best) < 0) {
      homeless.insert(pod.group);
      continue;
    }
    pod.node = best->first;
    take(best->second, pod);
    changing_[pod.name] = now + Delay(startups_.at(pod.group));
    any = true;
  }
  return any;
}

bool SimulatedPool::FinishChanges(TimePoint now) {
  return 0 < std::erase_if(changing_, [&](const auto& entry) {
           if (entry.second > now) return false;
           if (const auto node = std::ranges::find(state_.nodes, entry.first, &Node::name);
               node != state_.nodes.end()) {
             node->registered = true;
           } else if (const auto pod = std::ranges::find(state_.pods, entry.first, &Pod::name);
                      pod->terminating) {
             state_.pods.erase(pod);
           } else {
             pod->ready = true;
           }
           return true;
         });
}

}  // namespace spillway::simulator
