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

// One Deployment of gateways, and the services that it serves. Those agree on its identity, template and
// count.
struct GatewaySet {
  static GatewaySet OwnOf(const InferenceService& service);
  static GatewaySet Shared(const std::string& name, std::vector<const InferenceService*> services);

  // The labels that select its pods.
  [[nodiscard]] Labels Selector() const;
  [[nodiscard]] bool is_shared() const { return label.starts_with(kSharedLabelPrefix); }

  std::string name;
  std::string label;                              // The value of kServiceLabel on its objects.
  std::vector<const InferenceService*> services;  // At least one.
};

// The template of a gateway's pod.
Json GatewayPod(const GatewaySet& set, const CapacityPools& pools, const GatewayTemplate& gateway);

// The ServiceAccounts that need a gateway's rights: the one that the spec asks for, and any that gateways
// among `pods` still run under. A gateway that lost its rights would go on serving from a stale plan.
std::set<std::string> AccountsOf(const GatewaySet& set, const Pods& pods);

// The children for a service's gateways, in the order to apply them: identity, rights and Service, and unless
// it is served only by shared ones, headless Service, Deployment and disruption budget.
std::vector<Child> GatewayChildren(const InferenceService& service, const CapacityPools& pools,
                                   const GatewayTemplate& gateway, const std::set<std::string>& accounts,
                                   const GatewayPlacement& placement, bool runs_its_own, int dispatchers);
// The same for a shared set, whose Service routes by model. They go when the last of `owners` is deleted.
// `ports` are those of its services.
std::vector<Child> SharedChildren(const GatewaySet& set, const CapacityPools& pools,
                                  const GatewayTemplate& gateway, const std::set<std::string>& accounts,
                                  const std::vector<kube::Subject>& owners, const std::set<int>& ports);

// Where clients in the cluster call the service.
std::string UrlOf(const InferenceService& service);

}  // namespace spillway
