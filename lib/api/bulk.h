#pragma once

#include "lib/api/json.h"
#include "lib/api/result.h"

namespace spillway {

// How deep any JSON or YAML may nest. Copying or destroying a value recurses once for each level.
inline constexpr int kMaxDepth = 64;

// Fails if `value` is nested deeper than kMaxDepth, or contains more than `max_values` values in all.
Result<> CheckBulk(const Json& value, size_t max_values);

}  // namespace spillway
