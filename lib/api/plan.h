#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/api/capacity_pool.h"
#include "lib/api/endpoint_auth.h"
#include "lib/api/engine.h"
#include "lib/api/inference_service.h"
#include "lib/api/json.h"
#include "lib/api/latency_curve.h"
#include "lib/api/node_costs.h"
#include "lib/api/resources.h"
#include "lib/api/wires.h"

namespace spillway {

class Fields;

// What a call to a serverless endpoint costs, in dollars.
struct Tariff {
  double per_second = 0;
  double per_call = 0;
  double per_gb = 0;
  Seconds increment = 1ms;
  bool per_instance = false;  // Calls that overlap on an instance share the price of its time.

  [[nodiscard]] double Price(Seconds running, double bytes) const;
  bool operator==(const Tariff&) const = default;
};

// What `pool` charges for calls to a function that has `resources`. A node pool's tariff is all zeros.
Tariff TariffOf(const CapacityPool& pool, const Resources& resources);

// What the gateway must know of anything that can answer a request.
struct Backend {
  std::string name;  // Unique in the plan.
  std::string variant;
  std::string revision;  // The variant's, or a hash of its pod template if it names none.
  std::string pool;
  std::string model_name;
  double accuracy = 0;
  int concurrency = 1;     // Batches, or a language model's requests, that one replica runs at once.
  int batch_size = 1;      // The most rows to merge.
  LatencyCurve batches;    // As profiled; empty if there is no profile.
  bool unchecked = false;  // True until merged answers have been shown to equal single ones.
  Seconds startup{};
  // A language model's profile, in place of `batches`. A group may have the first, and an endpoint the
  // second.
  std::optional<Engine> engine;
  std::optional<ApiSpeed> api_speed;
  // A hash that changes with the model or the server that answers, but not with its shape. Empty in a plan
  // that has not recorded it.
  std::string build;
  Side side = Side::kBoth;

  [[nodiscard]] bool IsProfiled() const { return !batches.empty() || engine || api_speed; }

  bool operator==(const Backend&) const = default;
};

// Identical replicas on one node pool: one Deployment.
struct Group : Backend {
  Resources resources;
  Labels parameters;
  int port = 0;
  int grpc_port = 0;  // See Variant::grpc_port.
  int replicas = 0;
  double share = 0;         // This group's share of the planned capacity on nodes.
  bool retiring = false;    // Kept only until its replacement is Ready.
  double price_per_gb = 0;  // The price of the bytes sent to the group and received from it.

  [[nodiscard]] Wires wires() const { return WiresAt(port, grpc_port); }
  // Whether it runs beside the fleet that the service needs, for a rollout.
  [[nodiscard]] bool IsExtra() const { return retiring || side == Side::kNew; }
  // Whether `other` runs the same variant on the same resources, whatever its revision.
  [[nodiscard]] bool HasShapeOf(const Group& other) const {
    return variant == other.variant && pool == other.pool && resources == other.resources &&
           concurrency == other.concurrency && parameters == other.parameters;
  }
  bool operator==(const Group&) const = default;
};

// The user's own Deployment, which serves in mode Recommend and until Spillway's replicas can take over.
// Spillway only sends it requests: it takes no room in a pool, and no part of the cost limit.
struct UserDeployment {
  std::string name;
  std::string selector;  // Selects the Deployment's pods.
  Group pods;            // Describes those pods as a back end.

  bool operator==(const UserDeployment&) const = default;
};

// Gateways keep an idle instance warm by calling it after this fraction of its idle lifetime. The margin
// allows for a provider that reclaims instances early.
inline constexpr double kWarmUpAt = 0.8;

// A serverless endpoint that may take what would be late on nodes.
struct PlannedEndpoint : Backend {
  std::string url;
  int warm = 0;                 // Instances to keep warm.
  int max_instances = 0;        // This service's part of the pool's concurrency.
  std::optional<int> max_warm;  // Set if warm-up calls cannot keep as many instances as they are.
  double max_payload_bytes = 0;
  Seconds network_delay{};
  Seconds idle_lifetime{};
  Tariff tariff;
  std::string provider = "Http";
  EndpointAuth auth;
  std::optional<ApiTerms> api;  // Set for a hosted API. The limits are this service's part of the pool's.
  Labels adapters;              // See Endpoint::adapters.

  bool operator==(const PlannedEndpoint&) const = default;
};

// The kinds of request that replicas answer for anyone, and that may therefore spill whoever sends them. A
// kind is a hash of a method, a path and the names of any credentials.
struct OpenKinds {
  std::string revision;  // The revision of the replicas on which this was observed.
  std::set<uint64_t> kinds;

  bool operator==(const OpenKinds&) const = default;
};

// Kinds are stored as strings, since the API server keeps whole numbers only up to 2^63.
Json ToJson(const std::set<uint64_t>& kinds);
void ReadKinds(Fields& fields, std::string_view key, std::set<uint64_t>& kinds);

// `status.plan`: all that a gateway needs to serve while the operator is away.
struct Plan {
  std::string reason;   // One CamelCase word.
  std::string message;  // The reason as a sentence.
  // A hash of all the variants' revisions and pod templates. While there is a canary, it is of the old ones.
  std::string revision;
  std::optional<Canary> canary;
  // How long a request may be held for a replica to start. Zero unless the service scales to nothing when
  // idle.
  Seconds wake_time{};
  int dispatchers = 1;  // How many of the gateways' seats divide the back ends among them.
  double node_cost_per_hour = 0;
  NodeCosts node_costs;
  // The accuracy bounds that are in force. After an edit they are the earlier ones, until something that
  // meets the new ones can answer. Absent if they are not known.
  std::optional<AccuracyBounds> accuracy;
  std::optional<OpenKinds> open;   // Absent in a plan that was stored before replicas were asked.
  std::optional<TokenMix> tokens;  // For a language model, the size of the requests that are planned for.
  std::vector<Group> groups;       // The groups that Spillway itself runs.
  std::optional<UserDeployment> user_deployment;
  std::vector<PlannedEndpoint> endpoints;  // Cheapest first.

  [[nodiscard]] const Group* FindGroup(std::string_view name) const;
  // All groups that take requests: Spillway's own, and the pods of the user's Deployment.
  [[nodiscard]] std::vector<Group> ServingGroups() const;
  // The plan in a few words, such as "2 x int8, 4 warm".
  [[nodiscard]] std::string Summary() const;
  bool operator==(const Plan&) const = default;
};

Result<Plan> ParsePlan(const Json& plan);
Json ToJson(const Plan& plan);

}  // namespace spillway
