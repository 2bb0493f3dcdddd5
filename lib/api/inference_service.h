#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/api/endpoint_auth.h"
#include "lib/api/json.h"
#include "lib/api/resources.h"
#include "lib/api/units.h"

namespace spillway {

struct Objective {
  Seconds latency{};
  double percentile = 99;

  // The share of requests that may be late.
  [[nodiscard]] double MissBudget() const { return 1 - (percentile / 100); }
  // The time that plans and forecasts may use. The rest is for the hops around the gateway and late timers.
  [[nodiscard]] Seconds Usable() const { return 0.95 * latency; }
  bool operator==(const Objective&) const = default;
};

// Which variants may answer. With neither bound, only the best do.
struct AccuracyBounds {
  std::optional<double> floor;
  std::optional<double> mean;

  bool operator==(const AccuracyBounds&) const = default;
};

enum class Mode : uint8_t { kManage, kHold, kRecommend };

struct Limits {
  double max_cost_per_hour = kUnlimited;
  int min_replicas = 0;
  int max_replicas = 10'000;

  bool operator==(const Limits&) const = default;
};

// A serverless copy of a variant that the user has deployed.
struct Endpoint {
  std::string name;
  std::string pool;
  std::string url;
  std::string revision;  // The variant's, unless given.
  Resources resources;
  int concurrency = 1;
  EndpointAuth auth;

  bool operator==(const Endpoint&) const = default;
};

struct Variant {
  std::string name;
  std::string revision;
  double accuracy = 0;
  std::vector<std::string> pools;
  std::vector<Endpoint> endpoints;
  std::string model_name;  // What this variant's server calls the model.

  Json pod_template;
  std::string template_hash;
  size_t container = 0;  // The model server's position in the template.
  int port = 0;
  Resources requests;  // That container's own, for use until the variant is profiled.
  Resources sidecar_requests;

  // What people know this version of it by.
  [[nodiscard]] const std::string& RevisionName() const {
    return revision.empty() ? template_hash : revision;
  }
  // How long its pods get to stop.
  [[nodiscard]] int GraceSeconds() const;
  bool operator==(const Variant&) const = default;
};

struct GatewaySettings {
  int replicas = 2;
  std::string service_account_name;  // Empty if Spillway is to make one.
  double max_body_bytes = 64 << 20;
  double max_buffered_bytes = 256 << 20;
  double max_batch_work = 64 << 10;  // A batch's rows times the bytes of its longest text.
  std::string api_keys;              // The Secret that holds them. Empty if gateways check none.
  bool is_public = false;            // The replicas answer anyone.
  bool idempotent = false;           // Every request is safe to run twice.
  Json pod_template = Json::object();

  bool operator==(const GatewaySettings&) const = default;
};

struct ServiceSettings {
  std::string name;
  int port = 80;
  Labels annotations;

  bool operator==(const ServiceSettings&) const = default;
};

// How the operator measures what has no profile.
struct Profiling {
  std::string config_map;  // The samples are in this, or on the claim's volume.
  std::string claim;
  std::string path;
  Seconds time = 30min;
  double cost = 2;
  double margin = 1.1;
  int calls = 400;
  std::vector<int> cores;  // Empty for whatever suits the pool.
  std::vector<int> concurrency = {1, 2};
  std::vector<int> batch_sizes = {1, 2, 4, 8, 16, 32, 64};

  bool operator==(const Profiling&) const = default;
};

// An InferenceService's identity and spec, with every default filled in. crds/ describes each field.
struct InferenceService {
  std::string ns;
  std::string name;
  std::string uid;
  int64_t generation = 0;

  Objective slo;
  std::string protocol;
  std::string model_name;
  AccuracyBounds accuracy;
  Limits limits;
  GatewaySettings gateway;
  ServiceSettings service;
  std::optional<Profiling> profiling;
  std::vector<Variant> variants;
  int max_unavailable = 0;  // Of `rollout`.
  Mode mode = Mode::kManage;
  std::string target;  // The Deployment that `recommend` names.

  [[nodiscard]] const Variant* FindVariant(std::string_view variant) const;
  bool operator==(const InferenceService&) const = default;
};

// Refuses what the cluster would, unknown fields included, naming the field's path.
Result<InferenceService> ParseInferenceService(const Json& object);

}  // namespace spillway
