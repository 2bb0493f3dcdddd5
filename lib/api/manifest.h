#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "lib/api/capacity_pool.h"
#include "lib/api/inference_service.h"
#include "lib/api/model_profile.h"
#include "lib/api/yaml.h"

namespace spillway {

// Spillway's resources, as a cluster would hold them after `kubectl apply` of some files.
struct Manifests {
  std::vector<InferenceService> services;
  CapacityPools pools;
  std::vector<ModelProfile> profiles;
};

// Adds the resources in `text`, including those inside a List, and skips other projects' kinds. A resource
// replaces an earlier one of the same name. An error names `file_name`, the resource and the field.
Result<> AddManifests(std::string_view text, std::string_view file_name, Manifests& into);

// Reads files in order. A folder stands for its .yaml, .yml and .json files, as it does for kubectl.
Result<Manifests> ReadManifests(const std::vector<std::string>& paths);

}  // namespace spillway
