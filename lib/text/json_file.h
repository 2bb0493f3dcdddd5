#pragma once

#include <filesystem>
#include <string_view>

#include "lib/api/json.h"
#include "lib/api/result.h"

namespace spillway {

// Refuses JSON that is nested too deep or has more than `max_values`, without building any of it. A value
// takes tens of times the memory of its text.
Result<> CheckJsonText(std::string_view text, size_t max_values);

// Parses a user's JSON, within the limits of CheckJsonText. A syntax error names its line.
Result<Json> ParseJson(std::string_view text, size_t max_values);

// Reads and parses a JSON file of at most 8 MiB. An error names the file.
Result<Json> ReadJsonFile(const std::filesystem::path& path);

}  // namespace spillway
