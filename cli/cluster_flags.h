#pragma once

#include <string>

#include "lib/api/result.h"
#include "lib/kube/config.h"

namespace CLI {
class App;
}

namespace spillway {

// Adds the flags that choose a cluster, as kubectl's do. `choice` must outlive the parse.
void AddClusterFlags(CLI::App& command, kube::ClusterChoice& choice);
// Adds the flags of AddClusterFlags, and the flag that chooses a namespace.
void AddClusterAndNamespaceFlags(CLI::App& command, kube::ClusterChoice& choice);

}  // namespace spillway
