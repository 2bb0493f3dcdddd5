#pragma once

#include <set>
#include <string>

#include "lib/api/capacity_pool.h"
#include "lib/api/inference_service.h"

// Services of a namespace can share a set of gateways. A set's name is that of its Deployment and its
// Service.

namespace spillway {

// Which gateways serve a service: `status.gateway`. An empty name stands for the service's own.
struct GatewayPlacement {
  std::string serving;  // The set that its Service sends clients to.
  std::set<std::string>
      shared;    // The shared sets that must serve it: that one, and any that it is moving to.
  int port = 0;  // Its port on those.

  bool operator==(const GatewayPlacement&) const = default;
};

GatewayPlacement PlacementIn(const Json& service);
Json ToJson(const GatewayPlacement& placement);

// Why `service` cannot share gateways. Empty if it can.
std::string WhyNotShared(const InferenceService& service, const CapacityPools& pools);
// The shared set that suits `service`. Services get the same one if their gateways would have the same
// identity, pod template and count.
std::string SharedSetFor(const InferenceService& service);

// A shared set's objects have this where others have a service's name in kServiceLabel. No service's name has
// a dot.
inline constexpr std::string_view kSharedLabelPrefix = "shared.";
inline std::string LabelOfSet(std::string_view set) { return std::string(kSharedLabelPrefix).append(set); }

}  // namespace spillway
