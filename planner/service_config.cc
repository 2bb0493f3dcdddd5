#include "planner/service_config.h"

#include <algorithm>
#include <cmath>

namespace spillway {
namespace {

bool SameShape(const Group& a, const Group& b) {
  return a.variant == b.variant && a.pool == b.pool && a.resources == b.resources &&
         a.concurrency == b.concurrency && a.parameters == b.parameters;
}

}  // namespace

Fleet ServiceConfig::FleetOf(const std::vector<Group>& groups) const {
  Fleet fleet;
  size_t used = 0;
  for (const Group& group : groups) {
    const auto option = std::ranges::max_element(catalog.options, {}, [&](const Option& each) {
      return std::pair(each.group.name == group.name, SameShape(each.group, group));
    });
    if (group.retiring || option == catalog.options.end() || !SameShape(option->group, group) ||
        used == fleet.parts.size())
      continue;
    fleet.parts[used++] = {.candidate = static_cast<size_t>(option - catalog.options.begin()),
                           .replicas = group.replicas};
  }
  return fleet;
}

std::vector<Group> ServiceConfig::GroupsOf(const Fleet& fleet, const Ratings& ratings) const {
  std::vector<Group> groups;
  double capacity = 0;
  for (const auto& [candidate, replicas] : fleet.parts) {
    if (replicas == 0) continue;
    Group& group = groups.emplace_back(catalog.options[candidate].group);
    group.share = replicas * Rate(group, service.slo).capacity;
    group.replicas = replicas;
    group.batch_size = ratings.options[candidate].batch_size;
    capacity += group.share;
  }
  for (Group& group : groups) group.share = std::round(100 * group.share / capacity) / 100;
  std::ranges::sort(groups, {}, &Group::name);
  return groups;
}

}  // namespace spillway
