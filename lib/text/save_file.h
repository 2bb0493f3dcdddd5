#pragma once

#include <filesystem>
#include <string_view>

#include "lib/api/result.h"

namespace spillway {

// Replaces a file in one step, so that an interruption leaves the old contents or the new, never a part. A
// device or a pipe is simply written to.
Result<> SaveFile(const std::filesystem::path& path, std::string_view contents);

// Checks that SaveFile could write to `path`, so that a command can fail before long work and not after it.
Result<> CheckWritable(const std::filesystem::path& path);

}  // namespace spillway
