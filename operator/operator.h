#pragma once

#include <stop_token>
#include <string>

#include "controllers/service/gateway_children.h"
#include "lib/api/result.h"

namespace spillway {

// The settings of `spillway operator`.
struct OperatorOptions {
  std::string address;  // Where health and metrics are served.
  std::string lease_ns;
  std::string lease_name;
  std::string identity;
  std::string ns;  // The namespace whose services are run; empty for all.
  GatewayTemplate gateway;
  std::vector<std::string>
      cost_labels;  // The labels of services that their pods and their cost's metrics get.
};

// Watches the cluster, and runs the controllers whenever this process holds the Lease. Returns when
// `stop` is requested.
Result<> RunOperator(const OperatorOptions& options, const std::stop_token& stop);

}  // namespace spillway
