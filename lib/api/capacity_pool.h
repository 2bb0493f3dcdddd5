#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "lib/api/json.h"
#include "lib/api/resources.h"
#include "lib/api/selector.h"
#include "lib/api/tokens.h"
#include "lib/api/units.h"

namespace spillway {

// How a node pool changes size: by the cluster's autoscaler, through a scale target, or not at all.
enum class Scaling : uint8_t { kAutoscaler, kScaleTarget, kFixed };

// The object that the operator scales in order to resize a pool, under Scaling::kScaleTarget.
struct ScaleTargetRef {
  std::string api_version;
  std::string kind;
  std::string ns;  // Empty for a cluster-scoped target.
  std::string name;

  bool operator==(const ScaleTargetRef&) const = default;
};

// A pool of identical nodes that are billed by time: a CapacityPool's `spec.nodes`.
struct NodePool {
  Labels selector;
  Json tolerations = Json::array();
  Resources allocatable;
  double price_per_hour = 0;
  Seconds startup = 100s;
  Seconds minimum_billed = 60s;
  int min = 0;
  int max = 100;
  Scaling scaling = Scaling::kAutoscaler;
  ScaleTargetRef scale_target;
  bool spot = false;
  Seconds linger{};
  int time_slices = 1;  // How many of the GPUs in `allocatable` take turns on one device.

  bool operator==(const NodePool&) const = default;
};

// A serverless platform's prices and limits: a CapacityPool's `spec.serverless`.
struct ServerlessPool {
  std::string provider;
  double price_per_gib_second = 0;
  double price_per_cpu_second = 0;
  double price_per_gpu_second = 0;
  double price_per_million_requests = 0;
  Seconds billing_increment = 1ms;
  Seconds network_delay = 20ms;
  Seconds idle_lifetime = 5min;
  int max_concurrency = 1000;
  double max_payload_bytes = 4608 * 1024;
  bool per_instance = false;    // Whether the spec's `billing` is PerInstance.
  std::optional<ApiTerms> api;  // Set if the provider is a hosted API.

  bool operator==(const ServerlessPool&) const = default;
};

// What capacity costs. Has exactly one of `nodes` and `serverless`. crds/ describes each field.
struct CapacityPool {
  std::string name;
  double price_per_gb_transferred = 0;
  std::optional<NodePool> nodes;
  std::optional<ServerlessPool> serverless;
  Selector namespace_selector;

  // Why the service being planned must leave this pool, such as "is being deleted". Empty if the service may
  // stay. This field is not part of the spec.
  std::string closed;

  bool operator==(const CapacityPool&) const = default;
};

using CapacityPools = std::map<std::string, CapacityPool, std::less<>>;

// Parses and validates a CapacityPool as the API server would. An unknown field is an error too. An error
// names the field's path.
Result<CapacityPool> ParseCapacityPool(const Json& object);

}  // namespace spillway
