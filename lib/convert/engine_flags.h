#pragma once

#include <optional>
#include <vector>

#include "lib/api/json.h"

namespace spillway::convert {

// What the command line of a language-model server says of how to call it.
struct EngineFlags {
  std::string model;  // Empty if it cannot be told.
  std::vector<std::string> adapters;
  int port = 0;
};

// Reads a container that runs vLLM, SGLang or llama.cpp. Returns nothing for any other.
std::optional<EngineFlags> ReadEngineFlags(const Json& container);

}  // namespace spillway::convert
