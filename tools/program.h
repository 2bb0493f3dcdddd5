#pragma once

#include <string>
#include <vector>

#include "lib/api/result.h"

namespace spillway {

// Each small program under tools/ defines this. program.cc is their `main`, and prints any error.
Result<> RunProgram(const std::vector<std::string>& args);

}  // namespace spillway
