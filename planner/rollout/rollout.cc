#include "planner/rollout/rollout.h"

#include <algorithm>
#include <cmath>

namespace spillway {

void Retire(Group& group, int replicas) {
  group.replicas = replicas;
  group.share = 0;
  group.retiring = true;
}

void KeepRetiring(std::vector<Group>& groups, const Group& old, int replicas) {
  auto group = std::ranges::find(groups, old.name, &Group::name);
  if (group == groups.end()) group = groups.insert(group, old);
  Retire(*group, replicas);
}

int ReadyIn(const ReadyReplicas& ready, const Group& group) {
  const auto found = ready.find(group.name);
  return found == ready.end() ? 0 : std::min(found->second, group.replicas);
}

std::vector<Group> RollToward(std::vector<Group> wanted, const std::vector<Group>& running,
                              const ReadyReplicas& ready, const std::function<double(const Group&)>& capacity,
                              int unavailable) {
  double missing = 0;
  int awaited = 0;
  for (const Group& group : wanted) {
    const int unready = group.replicas - ReadyIn(ready, group);
    awaited += unready;
    if (unready > 0) missing += capacity(group) > 0 ? unready * capacity(group) : kUnlimited;
  }
  for (const Group& old : running) {
    if (missing <= 0) break;
    const auto successor = std::ranges::find(wanted, old.name, &Group::name);
    const int lasting = successor == wanted.end() ? 0 : successor->replicas;
    // A retiring group has served, and one failed probe must not cost it a replica for good.
    const int spare = (old.retiring ? old.replicas : ReadyIn(ready, old)) - lasting;
    if (spare <= 0) continue;
    const bool comparable = capacity(old) > 0 && missing != kUnlimited;
    const double one_for_one = unavailable > 0 ? awaited : spare;
    const double needed = comparable ? std::ceil((missing / capacity(old)) - 1e-6) : one_for_one;
    const int kept = static_cast<int>(std::clamp<double>(needed - unavailable, 0, spare));
    missing -= std::clamp<double>(ReadyIn(ready, old) - lasting, 0, needed) * capacity(old);
    if (kept == 0) continue;
    if (successor != wanted.end()) {
      successor->replicas += kept;
      continue;
    }
    KeepRetiring(wanted, old, kept);
  }
  return wanted;
}

}  // namespace spillway
