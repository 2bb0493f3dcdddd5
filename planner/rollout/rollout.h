#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "lib/api/plan.h"

namespace spillway {

using ReadyReplicas = std::map<std::string, int, std::less<>>;  // By group.

// The next safe step from `running` to `wanted`: all wanted replicas, and as many old Ready ones as make up
// for the wanted ones that are not yet Ready. `capacity` gives a replica's rows a second. Where that is zero,
// for unknown, no old replica goes until all wanted ones are Ready. Up to `unavailable` more old
// replicas may go early, to make room.
std::vector<Group> RollToward(std::vector<Group> wanted, const std::vector<Group>& running,
                              const ReadyReplicas& ready, const std::function<double(const Group&)>& capacity,
                              int unavailable = 0);

// Marks `group` as retiring, with that many replicas.
void Retire(Group& group, int replicas);
// Lists `old` among `groups` as retiring, with that many replicas.
void KeepRetiring(std::vector<Group>& groups, const Group& old, int replicas);

// The Ready replicas of `group`, up to as many as it plans.
int ReadyIn(const ReadyReplicas& ready, const Group& group);

}  // namespace spillway
