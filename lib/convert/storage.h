#pragma once

// What stands in for the downloader that KServe's webhook adds to each pod.

#include <string>
#include <vector>

#include "lib/convert/runtime.h"
#include "lib/convert/workload.h"

namespace spillway::convert {

struct Storage {
  std::string uri;
  std::string folder = kModelFolder;
  bool read_only = true;
  std::string downloader;  // The name of a ClusterStorageContainer; empty for any that takes the URI.
  Json environment;        // The downloader's credentials, where the original names them.
};

// Adds to a pod's `spec` the volumes and init containers that put each model in its folder. `readers` names
// the containers that read the models.
Result<> AddStorage(const std::vector<Storage>& models, const std::vector<std::string>& readers, Json& spec,
                    Sources& sources, const Options& options, Original& original);

}  // namespace spillway::convert
