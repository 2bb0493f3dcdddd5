#pragma once

#include <string>

#include "lib/api/result.h"

namespace spillway::gateway {

struct RunOptions {
  std::string address;  // Requests are also taken on localhost, unless this is a loopback address.
  std::string ns;
  std::string service;
  std::string pod;       // This gateway's own.
  std::string api_keys;  // The folder where the Secret of `gateway.apiKeys` is mounted.
};

// Runs the gateway of one InferenceService, following it and its pods, until SIGTERM and the drain after it.
Result<> Run(const RunOptions& options);

}  // namespace spillway::gateway
