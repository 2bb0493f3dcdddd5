#pragma once

#include <functional>
#include <memory>

#include "lib/api/plan.h"
#include "lib/kube/client.h"
#include "profiler/bench/host.h"

namespace spillway {

// Asks the operator for a replica of the named candidate. It replaces any replica of another `trial`.
using AskForReplica = std::function<void(const std::string& candidate, const std::string& trial)>;

// A Host whose servers are the pods of `group` in `ns`. It only watches pods, and gets new ones through
// `ask`. Each setup must be that of one of `candidates`. `client` must outlive the Host. A setup whose pod
// finds no node for `wait_for_room` fails, unless none has found one yet: the smallest comes first, and there
// is nothing to do but wait for it.
std::unique_ptr<profiler::Host> MakePodHost(kube::Client& client, const std::string& ns,
                                            const std::string& group, std::vector<Group> candidates,
                                            Seconds wait_for_room, AskForReplica ask);

}  // namespace spillway
