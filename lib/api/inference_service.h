#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/api/canary.h"
#include "lib/api/endpoint_auth.h"
#include "lib/api/json.h"
#include "lib/api/objective.h"
#include "lib/api/resources.h"
#include "lib/api/schedule.h"
#include "lib/api/units.h"

namespace spillway {

// Limits which variants may answer, by accuracy. With neither bound, only the most accurate variants do.
struct AccuracyBounds {
  std::optional<double> floor;
  std::optional<double> mean;

  // Whether a back end of this accuracy may answer every request.
  [[nodiscard]] bool AreMetBy(double accuracy) const {
    return accuracy >= floor.value_or(accuracy) && accuracy >= mean.value_or(accuracy);
  }
  bool operator==(const AccuracyBounds&) const = default;
};

enum class Mode : uint8_t { kManage, kHold, kRecommend };

// The user's bounds on what a service may cost and how many replicas it may run.
struct Limits {
  double max_cost_per_hour = kUnlimited;
  int min_replicas = 0;
  int max_replicas = 10'000;
  Seconds idle_timeout = 15min;  // How long the last replica is kept without a request, if it may go at all.

  bool operator==(const Limits&) const = default;
};

// A serverless copy of a variant that the user has deployed, or a hosted API that has the same model.
struct Endpoint {
  std::string name;
  std::string pool;
  std::string url;
  std::string revision;    // Defaults to the variant's revision.
  std::string model_name;  // What the endpoint calls the model. Defaults to the variant's name for it.
  Labels adapters;         // What it calls each of the service's adapters that it has.
  Resources resources;
  int concurrency = 1;
  int min_scale = 0;  // The pods that Knative keeps with no traffic.
  EndpointAuth auth;

  bool operator==(const Endpoint&) const = default;
};

// One version of the model, with its own accuracy and pod template.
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
  int grpc_port = 0;   // Zero if the server has none. It is `port` too if the server has nothing else.
  Resources requests;  // The model server's resource requests, used until the variant is profiled.
  Resources sidecar_requests;  // What the running pod requests beside those.
  Resources init_requests;     // The least that the pod requests, for its init containers.
  int grace_seconds = 0;       // The termination grace period of its pods.

  // The revision to show to people: the declared one, or else the hash of the pod template.
  [[nodiscard]] const std::string& RevisionName() const {
    return revision.empty() ? template_hash : revision;
  }

  // Identifies what this variant's replicas run, or what one of its endpoints does. See Backend::build.
  [[nodiscard]] std::string Build() const { return Fingerprint({name, revision, template_hash}); }
  [[nodiscard]] std::string BuildOf(const Endpoint& endpoint) const {
    return Fingerprint({name, endpoint.revision, endpoint.url});
  }

  bool operator==(const Variant&) const = default;
};

// How the service's gateways are deployed, and the limits that they enforce: `spec.gateway`.
struct GatewaySettings {
  int replicas = 2;
  std::optional<bool> shared;        // Absent if the namespace is to decide.
  std::string service_account_name;  // Empty if Spillway is to make one.
  double max_body_bytes = 64 << 20;
  double max_buffered_bytes = 256 << 20;
  double max_batch_work = 64 << 10;  // The limit on a batch's rows times the bytes of its longest text.
  // The name of the Secret that holds the API keys. Empty if gateways check no keys.
  std::string api_keys;
  bool is_public = false;   // The replicas answer anyone.
  bool idempotent = false;  // Every request is safe to run twice.
  Json pod_template = Json::object();

  bool operator==(const GatewaySettings&) const = default;
};

// The Kubernetes Service through which clients reach the gateways: `spec.service`.
struct ServiceSettings {
  std::string name;
  int port = 80;
  int grpc_port = 0;  // A second port that leads to the same place. Zero if there is none.
  Labels annotations;

  bool operator==(const ServiceSettings&) const = default;
};

// How the operator profiles variants that have no ModelProfile: `spec.profiling`.
struct Profiling {
  // The sample requests are in this ConfigMap, or else on the volume of `claim`. A language model has none.
  std::string config_map;
  std::string claim;
  std::string path;
  Seconds time = 30min;
  double cost = 2;
  double margin = 1.1;
  int calls = 400;
  std::vector<int> cores;  // The core counts to try. If empty, they are chosen to suit the pool.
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
  std::vector<std::string> adapters;  // The model names of LoRA adapters that the replicas have.
  AccuracyBounds accuracy;
  Limits limits;
  Schedule schedule;
  GatewaySettings gateway;
  ServiceSettings service;
  std::optional<Profiling> profiling;
  std::vector<Variant> variants;
  int max_unavailable = 0;  // The spec's `rollout.maxUnavailable`.
  CanarySettings canary;
  Mode mode = Mode::kManage;
  std::string target;  // The Deployment that `recommend` names.

  [[nodiscard]] const Variant* FindVariant(std::string_view variant) const;
  bool operator==(const InferenceService&) const = default;
};

// Parses and validates an InferenceService as the API server would. An unknown field is an error too. An
// error names the field's path.
Result<InferenceService> ParseInferenceService(const Json& object);

}  // namespace spillway
