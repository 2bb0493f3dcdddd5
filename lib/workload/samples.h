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

// A reply as one line of JSON: itself, with its numbers as they are written, or else a string of it.
std::string AsJsonLine(std::string reply);

}  // namespace spillway
