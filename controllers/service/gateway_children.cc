#include "controllers/service/gateway_children.h"

#include <set>

#include "lib/api/fields.h"
#include "lib/api/json_edits.h"
#include "lib/api/names.h"

namespace spillway {
namespace {

// Endpoints are withdrawn while a pod is stopping, not before, so it must go on accepting for a moment.
constexpr int kAcceptSeconds = 5;
constexpr int kLeastGraceSeconds = 60;
// What a gateway needs beside its buffers: code, statistics, and a small buffer for each connection.
constexpr double kOwnMemory = 128 << 20;

Json FieldVariable(std::string_view name, std::string_view path) {
  return {{"name", name}, {"valueFrom", {{"fieldRef", {{"fieldPath", path}}}}}};
}

Json Probe(std::string_view path, int period) {
  return {{"httpGet", {{"path", path}, {"port", "admin"}}}, {"periodSeconds", period}, {"timeoutSeconds", 3}};
}

// A gateway on a pool's node would keep that node from ever being emptied.
Json AwayFromPools(const InferenceService& service, const CapacityPools& pools) {
  std::set<std::string> names;
  for (const Variant& variant : service.variants) names.insert(variant.pools.begin(), variant.pools.end());
  Json preferences = Json::array();
  for (const std::string& name : names) {
    const auto pool = pools.find(name);
    if (pool == pools.end() || !pool->second.nodes || pool->second.nodes->scaling == Scaling::kFixed)
      continue;
    const Labels& selector = pool->second.nodes->selector;
    for (const auto& [key, value] : selector) {
      const Json outside = {{"key", key}, {"operator", "NotIn"}, {"values", {value}}};
      preferences.push_back(
          {{"weight", 100}, {"preference", {{"matchExpressions", Json::array({outside})}}}});
    }
  }
  // Avoid other pools' nodes by avoiding replicas. Naming each pool would restart every gateway whenever a
  // pool is added.
  const Json is_replica = {{"key", kPoolLabel}, {"operator", "Exists"}};
  const Json beside_replicas = {{"topologyKey", "kubernetes.io/hostname"},
                                {"namespaceSelector", Json::object()},
                                {"labelSelector", {{"matchExpressions", Json::array({is_replica})}}}};
  const Json apart = {{"weight", 100}, {"podAffinityTerm", beside_replicas}};
  constexpr const char* kPreferred = "preferredDuringSchedulingIgnoredDuringExecution";
  return {{"nodeAffinity", {{kPreferred, preferences}}},
          {"podAntiAffinity", {{kPreferred, Json::array({apart})}}}};
}

Json Container(const InferenceService& service, const GatewayTemplate& gateway) {
  return {{"name", "gateway"},
          {"image", gateway.image},
          {"args",
           {"gateway", "--address=$(POD_IP)", "--pod=$(POD_NAME)", "--namespace=" + service.ns,
            "--service=" + service.name}},
          {"env", {FieldVariable("POD_IP", "status.podIP"), FieldVariable("POD_NAME", "metadata.name")}},
          {"ports",
           {{{"name", "http"}, {"containerPort", kGatewayPort}},
            {{"name", "admin"}, {"containerPort", kAdminPort}}}},
          {"readinessProbe", Probe("/readyz", 2)},
          {"livenessProbe", Probe("/healthz", 10)},
          {"lifecycle", {{"preStop", {{"sleep", {{"seconds", kAcceptSeconds}}}}}}},
          {"resources", {{"requests", ToJson(Resources{{"cpu", kGatewayCores}})}}},
          {"securityContext",
           {{"allowPrivilegeEscalation", false},
            {"readOnlyRootFilesystem", true},
            {"capabilities", {{"drop", {"ALL"}}}}}}};
}

// The Secrets are optional, so that a missing one stops only its own endpoint.
void MountSecrets(const InferenceService& service, Json& pod) {
  std::map<std::string, Json> sources;
  for (const Variant& variant : service.variants) {
    for (const Endpoint& endpoint : variant.endpoints) {
      const std::optional<SecretHeader>& header = endpoint.auth.header;
      if (!header) continue;
      const Json item = {{"key", header->key}, {"path", header->File()}};
      sources[header->File()]["secret"] = {
          {"name", header->secret}, {"optional", true}, {"items", Json::array({item})}};
    }
  }
  if (sources.empty()) return;
  Json volume = {{"name", "endpoint-secrets"}};
  for (const auto& [file, source] : sources) volume["projected"]["sources"].push_back(source);
  pod["volumes"].push_back(volume);
  pod["containers"][0]["volumeMounts"].push_back(
      {{"name", volume["name"]}, {"mountPath", kSecretsFolder}, {"readOnly", true}});
}

// The Secret is optional, so that the gateways start without it and the status can say that it is missing.
void MountApiKeys(const InferenceService& service, Json& pod) {
  if (service.gateway.api_keys.empty()) return;
  pod["volumes"].push_back(
      {{"name", "api-keys"}, {"secret", {{"secretName", service.gateway.api_keys}, {"optional", true}}}});
  Json& container = pod["containers"][0];
  container["volumeMounts"].push_back(
      {{"name", "api-keys"}, {"mountPath", kApiKeysFolder}, {"readOnly", true}});
  container["args"].push_back(std::format("--api-keys={}", kApiKeysFolder));
}

// Sets the gateway's memory request and limit. The limit leaves room for a second copy of the buffers, which
// decompressing or splitting a body needs. If the user sets either amount, neither is set here, because the
// two might conflict.
void SizeMemory(const InferenceService& service, Json& pod) {
  for (Json& container : pod["spec"]["containers"]) {
    if (TextAt(container, "/name") != "gateway") continue;
    if (!At(container, "/resources/requests/memory").is_null() ||
        !At(container, "/resources/limits/memory").is_null())
      return;
    const double buffers = service.gateway.max_buffered_bytes;
    container["resources"]["requests"]["memory"] = FormatQuantity(kOwnMemory + buffers);
    container["resources"]["limits"]["memory"] = FormatQuantity(kOwnMemory + (2 * buffers));
  }
}

// A gateway that stops first must not cut the calls that a replica would be left to finish.
int GraceSeconds(const InferenceService& service) {
  int seconds = kLeastGraceSeconds;
  for (const Variant& variant : service.variants)
    seconds = std::max(seconds, kAcceptSeconds + variant.grace_seconds);
  return seconds;
}

std::string AccountOf(const InferenceService& service) {
  const std::string& own = service.gateway.service_account_name;
  return own.empty() ? service.name + "-gateway" : own;
}

}  // namespace

Json GatewayPod(const InferenceService& service, const CapacityPools& pools, const GatewayTemplate& gateway) {
  const Labels labels = RoleLabels(service, "gateway");
  const Json spread = {{"topologyKey", "kubernetes.io/hostname"},
                       {"maxSkew", 1},
                       {"whenUnsatisfiable", "ScheduleAnyway"},
                       {"labelSelector", {{"matchLabels", labels}}}};
  Json spec = {
      {"terminationGracePeriodSeconds", GraceSeconds(service)},
      {"securityContext", {{"runAsNonRoot", true}, {"seccompProfile", {{"type", "RuntimeDefault"}}}}},
      {"affinity", AwayFromPools(service, pools)},
      {"topologySpreadConstraints", Json::array({spread})},
      {"containers", Json::array({Container(service, gateway)})}};
  for (const std::string& secret : gateway.pull_secrets)
    spec["imagePullSecrets"].push_back({{"name", secret}});
  MountSecrets(service, spec);
  MountApiKeys(service, spec);

  Json pod = {{"spec", spec}};
  Overlay(pod, service.gateway.pod_template);
  SizeMemory(service, pod);
  // Set these last, so that a user's template cannot change them: the Service and the RoleBinding need them.
  Overlay(pod, {{"metadata", {{"labels", labels}}}, {"spec", {{"serviceAccountName", AccountOf(service)}}}});
  for (const char* label : {kGroupLabel, kPoolLabel, kVariantLabel}) pod["metadata"]["labels"].erase(label);
  return pod;
}

std::set<std::string> AccountsOf(const InferenceService& service, const Pods& pods) {
  std::set<std::string> accounts = {AccountOf(service)};
  for (const auto& pod : pods) {
    if (pod->is_gateway && !pod->account.empty()) accounts.insert(pod->account);
  }
  return accounts;
}

std::vector<Child> GatewayChildren(const InferenceService& service, const CapacityPools& pools,
                                   const GatewayTemplate& gateway, const std::set<std::string>& accounts) {
  const std::string name = service.name + "-gateway";
  const Labels labels = RoleLabels(service, "gateway");
  std::vector<Child> children;
  const auto add = [&](const kube::Resource& resource, std::string_view kind, std::string_view called,
                       Json body) {
    children.push_back(MakeChild(service, resource, kind, called, labels, std::move(body)));
  };

  const std::string account = AccountOf(service);
  if (accounts.contains(name) && service.gateway.service_account_name != name)
    add(kube::kServiceAccounts, "ServiceAccount", name, Json::object());
  Json subjects = Json::array();
  for (const std::string& each : accounts)
    subjects.push_back({{"kind", "ServiceAccount"}, {"name", each}, {"namespace", service.ns}});
  add(kube::kRoleBindings, "RoleBinding", name,
      {{"roleRef",
        {{"apiGroup", "rbac.authorization.k8s.io"}, {"kind", "ClusterRole"}, {"name", gateway.role}}},
       {"subjects", subjects}});
  add(kube::kServices, "Service", service.service.name,
      {{"metadata", {{"annotations", service.service.annotations}}},
       {"spec",
        {{"selector", labels},
         {"ports", {{{"name", "http"}, {"port", service.service.port}, {"targetPort", kGatewayPort}}}}}}});

  add(kube::kDeployments, "Deployment", name,
      {{"spec",
        {{"replicas", service.gateway.replicas},
         {"selector", {{"matchLabels", labels}}},
         {"strategy", {{"rollingUpdate", {{"maxUnavailable", 0}, {"maxSurge", 1}}}}},
         {"template", GatewayPod(service, pools, gateway)}}}});
  children.back().account = account;
  add(kube::kDisruptionBudgets, "PodDisruptionBudget", name,
      {{"spec",
        {{"selector", {{"matchLabels", labels}}},
         {"maxUnavailable", 1},
         {"unhealthyPodEvictionPolicy", "AlwaysAllow"}}}});
  return children;
}

std::string UrlOf(const InferenceService& service) {
  const int port = service.service.port;
  return std::format("http://{}.{}.svc{}", service.service.name, service.ns,
                     port == 80 ? "" : std::format(":{}", port));
}

}  // namespace spillway
