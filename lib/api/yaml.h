#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "lib/api/json.h"
#include "lib/api/result.h"

namespace spillway {

inline constexpr size_t kMaxYamlBytes = size_t{8} << 20;

// Reads every document that is not empty, as kubectl would send it: `yes` is true, `010` is 8, `2.0` is 2,
// and aliases and merge keys are expanded. Refuses a repeated key, and text that is too long, too deep or
// expands too far, naming the line.
Result<std::vector<Json>> ParseYaml(std::string_view text);

// One document, ending in a newline, that ParseYaml reads back as `value`.
std::string ToYaml(const Json& value);

// The bytes of a file or pipe of at most kMaxYamlBytes.
Result<std::string> ReadSmallFile(const std::filesystem::path& path);

}  // namespace spillway
