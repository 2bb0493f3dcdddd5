#include "planner/rollout/transition.h"

#include <algorithm>
#include <ranges>

#include "planner/market/claims.h"

namespace spillway {
namespace {

constexpr double kRounding = 1e-9;

int ReplicasOf(const std::vector<Group>& groups, std::string_view name) {
  const auto group = std::ranges::find(groups, name, &Group::name);
  return group == groups.end() ? 0 : group->replicas;
}

void DropEmpty(std::vector<Group>& groups) {
  std::erase_if(groups, [](const Group& group) { return group.replicas == 0; });
}

}  // namespace

bool Transition::MakeRoom(std::vector<Group>& groups) const {
  const auto is_too_dear = [&] { return Sum(BillsOf(Started(groups))) > input_.money_left + kRounding; };
  for (Group* old = FindOld(groups); old != nullptr && is_too_dear(); old = FindOld(groups)) --old->replicas;
  // An endpoint can serve in place of the old replica that must stop first.
  const bool may_stop = input_.config.service.max_unavailable > 0 || !input_.model.endpoints.empty();
  Group* obstacle = Obstacle(groups);
  for (; obstacle != nullptr && may_stop; obstacle = Obstacle(groups)) --obstacle->replicas;
  DropEmpty(groups);
  return obstacle == nullptr;
}

void Transition::CutToLimit(std::vector<Group>& groups) const {
  while (Sum(BillsOf(groups)) > input_.money_left + kRounding) {
    const auto rank = [](const Group& group) {
      return std::tuple(group.replicas > 0, group.retiring, group.replicas);
    };
    Group& next = *std::ranges::max_element(groups, {}, rank);
    if (!std::get<0>(rank(next))) break;
    --next.replicas;
  }
  DropEmpty(groups);
}

void Transition::Ration(std::vector<Group>& groups, const NodeBill& bill, TimePoint now) const {
  const auto is_new = [&](const Group& group) { return group.replicas > ReplicasOf(running_, group.name); };
  if (std::ranges::none_of(groups, is_new)) return;
  const std::vector<Group> wanted = std::exchange(groups, Started(groups));
  // Nodes that are billed in any case may be used again.
  const double most = std::max(input_.model.limits.max_cost_per_hour, bill.With(BillsOf(groups), now));
  for (size_t i = 0; i < groups.size(); ++i) {
    const auto fits = [&](int replicas) {
      groups[i].replicas = replicas;
      return Affords(groups) && bill.With(BillsOf(groups), now) <= most + kRounding;
    };
    const int started = groups[i].replicas;
    const auto counts = std::views::iota(started + 1, wanted[i].replicas + 1);
    groups[i].replicas =
        started + static_cast<int>(std::ranges::partition_point(counts, fits) - counts.begin());
  }
  DropEmpty(groups);
}

PoolBills Transition::BillsOf(std::vector<Group> groups) const {
  const ServiceConfig& config = input_.config;
  return market_.Bills(config.key(), ClaimsOf(config.service, {.groups = std::move(groups)}, config.pools),
                       config.pools, {});
}

bool Transition::Affords(const std::vector<Group>& groups) const {
  return Sum(BillsOf(groups)) <= input_.model.limits.max_cost_per_hour + kRounding;
}

std::vector<Group> Transition::Started(std::vector<Group> groups) const {
  for (Group& group : groups) group.replicas = std::min(group.replicas, ReplicasOf(running_, group.name));
  return groups;
}

Group* Transition::FindOld(std::vector<Group>& groups, std::string_view pool) const {
  const auto found = std::ranges::find_if(groups, [&](const Group& group) {
    return group.replicas > ReplicasOf(wanted_, group.name) && (pool.empty() || group.pool == pool);
  });
  return found == groups.end() ? nullptr : &*found;
}

Group* Transition::Obstacle(std::vector<Group>& groups) const {
  Group* obstacle = nullptr;
  if (FindOld(groups) == nullptr) return nullptr;
  for (const Group& wanted : wanted_) {
    if (ReadyIn(observation_.ready, wanted) == wanted.replicas) continue;
    obstacle = LacksRoom(wanted, groups) ? FindOld(groups, wanted.pool) : nullptr;
    if (obstacle == nullptr && LacksMoney(wanted, groups)) obstacle = FindOld(groups);
    if (obstacle == nullptr) break;
  }
  return obstacle;
}

bool Transition::LacksRoom(const Group& wanted, const std::vector<Group>& groups) const {
  const ServiceConfig& config = input_.config;
  const Option& option = *config.catalog.Find(wanted.name);
  Plan placed{.groups = groups};
  for (Group& group : placed.groups) {
    if (!group.retiring) group.replicas = ReadyIn(observation_.ready, group);
  }
  Claims held = ClaimsOf(config.service, placed, config.pools);
  return held[wanted.pool].nodes + (1.0 / option.per_node) > input_.model.offers[option.pool].room + 1e-6;
}

bool Transition::LacksMoney(const Group& wanted, const std::vector<Group>& groups) const {
  std::vector<Group> started = Started(groups);
  Group& group = *std::ranges::find(started, wanted.name, &Group::name);
  if (group.replicas > ReadyIn(observation_.ready, group)) return false;
  ++group.replicas;
  return !Affords(started);
}

}  // namespace spillway
