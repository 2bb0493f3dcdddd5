#pragma once

#include <string>

#include "lib/api/result.h"

namespace spillway::gateway {

// The command-line options of the gateway.
struct RunOptions {
  // The address to listen on. Unless it is loopback, requests are also taken on localhost.
  std::string address;
  std::string ns;
  std::string service;
  std::string pod;       // The name of this gateway's own pod.
  std::string api_keys;  // The folder where the Secret of `gateway.apiKeys` is mounted.
};

// Runs the gateway of one InferenceService, following it and its pods, until SIGTERM and the drain after it.
Result<> Run(const RunOptions& options);

}  // namespace spillway::gateway
