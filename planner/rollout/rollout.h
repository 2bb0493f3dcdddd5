#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "lib/api/plan.h"

namespace spillway {

using ReadyReplicas = std::map<std::string, int, std::less<>>;  // By group.

// The next safe step from `running` to `target`: all of the target, and as many of the Ready replicas that it
// has no place for as stand in for its own that are not yet Ready. `capacity` gives a replica's rows a
// second, or zero if that is unknown; then none is given up until all are Ready. Up to `unavailable` more may
// go first, to make room.
std::vector<Group> RollToward(std::vector<Group> target, const std::vector<Group>& running,
                              const ReadyReplicas& ready, const std::function<double(const Group&)>& capacity,
                              int unavailable = 0);

// Lists `old` among `groups` as retiring, with that many replicas.
void KeepRetiring(std::vector<Group>& groups, const Group& old, int replicas);

int ReadyIn(const ReadyReplicas& ready, const Group& group);

}  // namespace spillway
