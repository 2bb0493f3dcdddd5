#include "planner/rollout/rollout.h"

#include <algorithm>
#include <cmath>

namespace spillway {

void KeepRetiring(std::vector<Group>& groups, const Group& old, int replicas) {
  auto group = std::ranges::find(groups, old.name, &Group::name);
  if (group == groups.end()) group = groups.insert(group, old);
  group->replicas = replicas;
  group->share = 0;
  group->retiring = true;
}

int ReadyIn(const ReadyReplicas& ready, const Group& group) {
  const auto found = ready.find(group.name);
  return found == ready.end() ? 0 : std::min(found->second, group.replicas);
}

std::vector<Group> RollToward(std::vector<Group> target, const std::vector<Group>& running,
                              const ReadyReplicas& ready, const std::function<double(const Group&)>& capacity,
                              int unavailable) {
  double missing = 0;
  int awaited = 0;
  for (const Group& group : target) {
    const int unready = group.replicas - ReadyIn(ready, group);
    awaited += unready;
    if (unready > 0) missing += capacity(group) > 0 ? unready * capacity(group) : kUnlimited;
  }
  for (const Group& old : running) {
    if (missing <= 0) break;
    const auto successor = std::ranges::find(target, old.name, &Group::name);
    const int lasting = successor == target.end() ? 0 : successor->replicas;
    // A retiring group has served, and one failed probe must not cost it a replica for good.
    const int spare = (old.retiring ? old.replicas : ReadyIn(ready, old)) - lasting;
    if (spare <= 0) continue;
    const bool comparable = capacity(old) > 0 && missing != kUnlimited;
    const double one_for_one = unavailable > 0 ? awaited : spare;
    const double stand_ins = comparable ? std::ceil((missing / capacity(old)) - 1e-6) : one_for_one;
    const int kept = static_cast<int>(std::clamp<double>(stand_ins - unavailable, 0, spare));
    missing -= std::clamp<double>(ReadyIn(ready, old) - lasting, 0, stand_ins) * capacity(old);
    if (kept == 0) continue;
    if (successor != target.end()) {
      successor->replicas += kept;
      continue;
    }
    KeepRetiring(target, old, kept);
  }
  return target;
}

}  // namespace spillway
