#pragma once

#include <gtest/gtest.h>

#include <filesystem>

// The only way from a test to ../shared, which holds third parties' files and is not part of the repository.
// Sets `variable` to the file or folder at `relative` there, or skips the test if that is absent.
#define SHARED_OR_SKIP(variable, relative)                                            \
  const auto variable = std::filesystem::path("../shared") / (relative); /* NOLINT */ \
  if (!std::filesystem::exists(variable)) GTEST_SKIP() << (variable) << " is absent"
