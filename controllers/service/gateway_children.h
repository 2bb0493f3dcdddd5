#pragma once

#include <set>

#include "controllers/children.h"
#include "controllers/objects.h"

namespace spillway {

// The settings that the operator's installation gives every gateway.
struct GatewayTemplate {
  std::string image;
  std::string role;  // The ClusterRole that is bound in the service's namespace.
  std::vector<std::string> pull_secrets;
};

// The template of a gateway's pod.
Json GatewayPod(const InferenceService& service, const CapacityPools& pools, const GatewayTemplate& gateway);

// The ServiceAccounts that need a gateway's rights: the one that the spec asks for, and any that gateways
// among `pods` still run under. A gateway that lost its rights would go on serving from a stale plan.
std::set<std::string> AccountsOf(const InferenceService& service, const Pods& pods);

// The gateways' identity, rights, Service, Deployment and disruption budget, in the order to apply them.
std::vector<Child> GatewayChildren(const InferenceService& service, const CapacityPools& pools,
                                   const GatewayTemplate& gateway, const std::set<std::string>& accounts);

// Where clients in the cluster call the service.
std::string UrlOf(const InferenceService& service);

}  // namespace spillway
