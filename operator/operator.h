#pragma once

#include <stop_token>
#include <string>

#include "controllers/service/gateway_children.h"
#include "lib/api/result.h"

namespace spillway {

struct OperatorOptions {
  std::string address;  // For health and metrics.
  std::string lease_ns;
  std::string lease_name;
  std::string identity;
  std::string ns;  // Of the services to run; empty for all.
  GatewayTemplate gateway;
};

// Watches the cluster, and runs the controllers whenever it holds the Lease, until `stop`.
Result<> RunOperator(const OperatorOptions& options, const std::stop_token& stop);

}  // namespace spillway
