#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "lib/api/json.h"
#include "lib/api/resources.h"
#include "lib/api/selector.h"
#include "lib/api/units.h"

namespace spillway {

enum class Scaling : uint8_t { kAutoscaler, kScaleTarget, kFixed };

struct ScaleTargetRef {
  std::string api_version;
  std::string kind;
  std::string ns;  // Empty for a cluster-scoped target.
  std::string name;

  bool operator==(const ScaleTargetRef&) const = default;
};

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

  bool operator==(const NodePool&) const = default;
};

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
  bool per_instance = false;  // `billing` is PerInstance.

  bool operator==(const ServerlessPool&) const = default;
};

// What capacity costs. Has exactly one of `nodes` and `serverless`. crds/ describes each field.
struct CapacityPool {
  std::string name;
  double price_per_gb_transferred = 0;
  std::optional<NodePool> nodes;
  std::optional<ServerlessPool> serverless;
  Selector namespace_selector;

  // Not of the spec. Why the service in hand is to leave the pool, such as "is being deleted"; or empty.
  std::string closed;

  bool operator==(const CapacityPool&) const = default;
};

using CapacityPools = std::map<std::string, CapacityPool, std::less<>>;

// Refuses what the cluster would, unknown fields included, naming the field's path.
Result<CapacityPool> ParseCapacityPool(const Json& object);

}  // namespace spillway
