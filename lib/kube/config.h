#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/api/json.h"
#include "lib/api/resources.h"
#include "lib/api/result.h"
#include "lib/kube/http.h"

namespace spillway::kube {

// A program that prints credentials, such as `aws eks get-token`.
struct ExecPlugin {
  std::string api_version;
  std::vector<std::string> command;
  Labels environment;
  bool may_prompt = false;
  Json cluster;  // Null unless the plugin asks to be told of the cluster.
};

// Where a cluster is, and how to prove who we are.
struct Config {
  Peer server;
  std::string ns = "default";
  std::string token;
  std::string token_file;  // Overrules `token`.
  std::optional<ExecPlugin> exec;
};

// Finds the cluster as kubectl does: from the files in KUBECONFIG, or else ~/.kube/config, or else the
// pod's service account. An empty `context` means the current one.
Result<Config> LoadConfig(std::string_view context = {});

// Reads a colon-separated list of kubeconfig files. The first definition of each name wins.
Result<Config> ReadKubeconfig(std::string_view paths, std::string_view context = {});

// A user's choice of cluster and namespace, as kubectl's flags give it. Each part may be empty.
struct ClusterChoice {
  std::string kubeconfig;
  std::string context;
  std::string ns;

  // Loads the chosen Config. Its namespace is `ns` if that is set, or else the context's, or else "default".
  [[nodiscard]] Result<Config> Load() const;
};

}  // namespace spillway::kube
