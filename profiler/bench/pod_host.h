#pragma once

#include <functional>
#include <memory>

#include "lib/api/plan.h"
#include "lib/kube/client.h"
#include "profiler/bench/host.h"

namespace spillway {

// Asks the operator for a replica of the candidate with this name, in place of any that has another `trial`.
using AskForReplica = std::function<void(const std::string& candidate, const std::string& trial)>;

// Servers that are pods of `group` in `ns`, which it watches and cannot change. Each setup must be that of
// one of `candidates`. `client` must outlive it.
std::unique_ptr<profiler::Host> MakePodHost(kube::Client& client, const std::string& ns,
                                            const std::string& group, std::vector<Group> candidates,
                                            AskForReplica ask);

}  // namespace spillway
