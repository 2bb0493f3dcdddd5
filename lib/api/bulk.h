#pragma once

#include "lib/api/json.h"
#include "lib/api/result.h"

namespace spillway {

// How deep any JSON or YAML may nest. Copying or destroying a value recurses once for each level.
inline constexpr int kMaxDepth = 64;

// Refuses a value that is nested too deep to copy safely, or that is made of more than `max_values`.
Result<> CheckBulk(const Json& value, size_t max_values);

}  // namespace spillway
