#pragma once

#include <string>

#include "lib/api/result.h"
#include "lib/kube/config.h"

namespace CLI {
class App;
}

namespace spillway {

// The flags that choose a cluster and a namespace, as kubectl's do.
struct ClusterFlags {
  std::string kubeconfig;
  std::string context;
  std::string ns;

  // This must stay where it is until `command` has been parsed.
  void AddTo(CLI::App& command);
  // For a command that has no use for a namespace.
  void AddWithoutNamespaceTo(CLI::App& command);

  // Its `ns` is the flag's, or else the context's, or else "default".
  [[nodiscard]] Result<kube::Config> Load() const;
};

}  // namespace spillway
