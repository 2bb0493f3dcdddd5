#pragma once

#include <CLI/CLI.hpp>
#include <functional>

#include "lib/api/result.h"

namespace spillway {

// Does a subcommand's work once its flags are parsed. An error is printed and gives exit status 1.
using Run = std::function<Result<>()>;

// Each function defines one subcommand: it adds the description, flags and examples to `command`, and returns
// the function that runs it.
Run DefineCompletion(CLI::App& command);
Run DefineConvert(CLI::App& command);
Run DefineCost(CLI::App& command);
Run DefineExplain(CLI::App& command);
Run DefineGateway(CLI::App& command);
Run DefineHistory(CLI::App& command);
Run DefineLoad(CLI::App& command);
Run DefineOperator(CLI::App& command);
Run DefinePools(CLI::App& command);
Run DefineProfile(CLI::App& command);
Run DefineReport(CLI::App& command);
Run DefineSimulate(CLI::App& command);

}  // namespace spillway
