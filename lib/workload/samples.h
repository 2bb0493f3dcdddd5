#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "lib/api/result.h"

namespace spillway {

inline constexpr size_t kMaxSampleMebibytes = 256;

// Reads request bodies, one JSON value a line, each exactly as written. A file that is a single JSON object
// over several lines is one body. There is at least one.
Result<std::vector<std::string>> ReadSamples(const std::filesystem::path& path);

// Returns `reply` as one line of JSON. A reply that is JSON keeps its numbers as written; any other
// becomes a JSON string.
std::string AsJsonLine(std::string reply);

}  // namespace spillway
