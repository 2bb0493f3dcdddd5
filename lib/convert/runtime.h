#pragma once

// KServe's `model` predictors, whose server comes from a ServingRuntime.

#include <string>

#include "lib/convert/sources.h"

namespace spillway::convert {

inline constexpr const char* kServerContainer = "kserve-container";
inline constexpr const char* kModelFolder = "/mnt/models";

// What a predictor says of its model, from which a runtime is chosen.
struct Model {
  Json metadata;  // The InferenceService's.
  std::string format;
  std::string format_version;
  std::string runtime;  // Empty if it is to be chosen.
  std::string runtime_version;
  std::string protocol;  // Such as "v2". Empty if it is the runtime's.
  bool has_storage = false;
  Json container = Json::object();  // The predictor's overrides of the runtime's container.
};

// The runtime that KServe would use: from the files, or if they have none that fits, from the cluster.
Result<Json> FindRuntime(const Model& model, Sources& sources);

// The runtime's type of server, such as "mlserver". KServe treats some types specially.
std::string ServerType(const Json& runtime);
std::string ProtocolOf(const Model& model, const Json& runtime);

// The model server's container, as KServe would make it.
Result<Json> ServerOf(const Model& model, const Json& runtime);

}  // namespace spillway::convert
