#include "planner/service_config.h"

#include <algorithm>
#include <cmath>

namespace spillway {

Fleet ServiceConfig::FleetOf(const std::vector<Group>& groups) const {
  Fleet fleet;
  size_t used = 0;
  for (const Group& group : groups) {
    const auto option = std::ranges::max_element(catalog.options, {}, [&](const Option& each) {
      return std::pair(each.group.name == group.name, each.group.HasShapeOf(group));
    });
    if (group.IsExtra() || group.replicas == 0 || option == catalog.options.end() ||
        !option->group.HasShapeOf(group))
      continue;
    // Two revisions of one shape come to the same candidate.
    const auto candidate = static_cast<size_t>(option - catalog.options.begin());
    size_t part = 0;
    while (part < used && fleet.parts[part].candidate != candidate) ++part;
    if (part == fleet.parts.size()) continue;
    fleet.parts[part] = {.candidate = candidate, .replicas = fleet.parts[part].replicas + group.replicas};
    used = std::max(used, part + 1);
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
