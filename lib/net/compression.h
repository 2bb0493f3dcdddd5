#pragma once

#include <string>
#include <string_view>

#include "lib/api/result.h"

namespace spillway::net {

// Undoes the gzip or deflate content coding. The error's code is 413 if there would be more than `max_bytes`,
// and 400 if the data is damaged.
Result<std::string> Inflate(std::string_view compressed, size_t max_bytes);

// Applies the gzip content coding, favouring speed.
std::string Gzip(std::string_view bytes);

}  // namespace spillway::net
