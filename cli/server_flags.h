#pragma once

#include <CLI/CLI.hpp>

#include "lib/workload/server.h"

namespace spillway {

// Adds the flags that say how to call a model server. `server` must outlive the parse.
void AddServerFlags(CLI::App& command, ServerOptions& server);

// Adds a flag that sets one of `headers` each time that it is given.
CLI::Option* AddHeaders(CLI::App& command, const std::string& name, net::Headers& headers,
                        const std::string& help);

}  // namespace spillway
