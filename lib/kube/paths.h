#pragma once

#include <string>
#include <string_view>

#include "lib/api/json.h"
#include "lib/api/names.h"

namespace spillway::kube {

// A kind of object, as the API's paths name it.
struct Resource {
  std::string_view api_version;
  std::string_view plural;

  // The path of all such objects in `ns`. Pass an empty `ns` for every namespace, or for a
  // cluster-scoped kind.
  [[nodiscard]] std::string Collection(std::string_view ns = {}) const;
  // The path of one object. Append "/status" or "/scale" for a subresource.
  [[nodiscard]] std::string Path(std::string_view ns, std::string_view name) const;
};

inline constexpr Resource kInferenceServices{.api_version = kApiVersion, .plural = "inferenceservices"};
inline constexpr Resource kCapacityPools{.api_version = kApiVersion, .plural = "capacitypools"};
inline constexpr Resource kModelProfiles{.api_version = kApiVersion, .plural = "modelprofiles"};
inline constexpr Resource kTrafficHistories{.api_version = kApiVersion, .plural = "traffichistories"};
inline constexpr Resource kCostRecords{.api_version = kApiVersion, .plural = "costrecords"};
inline constexpr Resource kPods{.api_version = "v1", .plural = "pods"};
inline constexpr Resource kNodes{.api_version = "v1", .plural = "nodes"};
inline constexpr Resource kServices{.api_version = "v1", .plural = "services"};
inline constexpr Resource kServiceAccounts{.api_version = "v1", .plural = "serviceaccounts"};
inline constexpr Resource kDeployments{.api_version = "apps/v1", .plural = "deployments"};
inline constexpr Resource kDisruptionBudgets{.api_version = "policy/v1", .plural = "poddisruptionbudgets"};
inline constexpr Resource kRoleBindings{.api_version = "rbac.authorization.k8s.io/v1",
                                        .plural = "rolebindings"};

// "/api/v1" or "/apis/GROUP/VERSION".
std::string GroupPath(std::string_view api_version);

// `path` with one more query parameter, such as "labelSelector" or "fieldSelector".
std::string WithQuery(std::string_view path, std::string_view name, std::string_view value);

// What caches and queues know an object by: "NAMESPACE/NAME", or "NAME" where there is no namespace.
std::string Key(std::string_view ns, std::string_view name);
std::string KeyOf(const Json& object);

}  // namespace spillway::kube
