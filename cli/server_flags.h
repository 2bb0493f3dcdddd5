#pragma once

#include <CLI/CLI.hpp>

#include "lib/workload/server.h"

namespace spillway {

// Adds the flags that say how to call a model server. `server` must outlive the parse.
void AddServerFlags(CLI::App& command, ServerOptions& server);

}  // namespace spillway
