#pragma once

// The names by which Spillway's programs recognise each other's objects and messages.

namespace spillway {

inline constexpr const char* kApiVersion = "spillway.dev/v1alpha1";

// Labels on what the operator makes.
inline constexpr const char* kServiceLabel = "spillway.dev/service";
inline constexpr const char* kRoleLabel = "spillway.dev/role";  // "gateway" or "replica".
inline constexpr const char* kGroupLabel = "spillway.dev/group";
inline constexpr const char* kVariantLabel = "spillway.dev/variant";
inline constexpr const char* kPoolLabel = "spillway.dev/pool";

// On an InferenceService, from a person. See Canary::Approval.
inline constexpr const char* kApproveAnnotation = "spillway.dev/approve";
// On a namespace. With the value "shared", its services share gateways unless they say otherwise.
inline constexpr const char* kGatewaysLabel = "spillway.dev/gateways";

// On a TrafficHistory, from an import until the operator has read it.
inline constexpr const char* kImportedLabel = "spillway.dev/imported";

// Appended to a service's name to name the headless Service and the disruption budget of its replicas.
inline constexpr const char* kReplicasSuffix = "-replicas";

// On a node that the operator has cordoned in order to empty it. The value is the pool's name.
inline constexpr const char* kDrainingAnnotation = "spillway.dev/draining";

// The provider of a pool that is a hosted API, which sells tokens.
inline constexpr const char* kHostedApi = "OpenAI";

// Headers on every answer.
inline constexpr const char* kVariantHeader = "Spillway-Variant";
// On a request, this one picks the revision.
inline constexpr const char* kRevisionHeader = "Spillway-Revision";
inline constexpr const char* kTierHeader = "Spillway-Tier";  // "vm" or "serverless".

// Where a gateway finds its endpoints' Secrets, unless SPILLWAY_SECRETS_FOLDER names another folder.
inline constexpr const char* kSecretsFolder = "/var/run/secrets/spillway.dev";
// Where a gateway finds the Secret of `gateway.apiKeys`.
inline constexpr const char* kApiKeysFolder = "/var/run/secrets/api-keys.spillway.dev";

inline constexpr double kGatewayCores = 0.1;  // The CPU that each gateway pod requests.
inline constexpr int kGatewayPort = 8080;
// A Service's endpoints are withdrawn while a gateway is stopping, not before, so it goes on accepting for
// this long.
inline constexpr int kGatewayAcceptSeconds = 5;
inline constexpr int kAdminPort = 9090;  // Health, metrics and statistics.

}  // namespace spillway
