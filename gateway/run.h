#pragma once

#include <string>
#include <vector>

#include "lib/api/result.h"

namespace spillway::gateway {

// The command-line options of the gateway.
struct RunOptions {
  // The address to listen on. Unless it is loopback, requests are also taken on localhost.
  std::string address;
  std::string ns;
  // The one service to serve, or else the shared set that this gateway belongs to.
  std::string service;
  std::string set;
  std::string pod;       // The name of this gateway's own pod.
  int seats = 1;         // The threads for each service.
  std::string api_keys;  // The folder where the Secret of `gateway.apiKeys` is mounted.

  [[nodiscard]] bool is_shared() const { return !set.empty(); }
  // The addresses to listen on. Localhost is added because `kubectl port-forward` dials it, but not for a
  // gateway on a loopback address, which shares localhost with other processes.
  [[nodiscard]] std::vector<std::string> Addresses() const;
};

// Runs a gateway, following its services and their pods, until SIGTERM and the drain after it.
Result<> Run(const RunOptions& options);

}  // namespace spillway::gateway
