#include "controllers/service/gateway_children.h"

#include <cmath>
#include <set>

#include "lib/api/fields.h"
#include "lib/api/json_edits.h"
#include "lib/api/names.h"
#include "lib/api/seats.h"

namespace spillway {
namespace {

constexpr int kLeastGraceSeconds = 60;
// What a gateway needs beside its buffers: code, statistics, and a small buffer for each connection.
constexpr double kOwnMemory = 128 << 20;

// A shared gateway's limit leaves room for this many copies of its services' buffers: one in the router, one
// in the service's queue and one for decompressing or splitting.
constexpr double kCopiesWhenShared = 3;

std::vector<const Variant*> VariantsOf(const GatewaySet& set) {
  std::vector<const Variant*> variants;
  for (const InferenceService* service : set.services) {
    for (const Variant& variant : service->variants) variants.push_back(&variant);
  }
  return variants;
}

Json FieldVariable(std::string_view name, std::string_view path) {
  return {{"name", name}, {"valueFrom", {{"fieldRef", {{"fieldPath", path}}}}}};
}

Json Probe(std::string_view path, int period) {
  return {{"httpGet", {{"path", path}, {"port", "admin"}}}, {"periodSeconds", period}, {"timeoutSeconds", 3}};
}

// A gateway on a pool's node would keep that node from ever being emptied.
Json AwayFromPools(const GatewaySet& set, const CapacityPools& pools) {
  std::set<std::string> names;
  for (const Variant* variant : VariantsOf(set)) names.insert(variant->pools.begin(), variant->pools.end());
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

Json Container(const GatewaySet& set, const GatewayTemplate& gateway) {
  return {{"name", "gateway"},
          {"image", gateway.image},
          {"args",
           {"gateway", "--address=$(POD_IP)", "--pod=$(POD_NAME)", "--namespace=" + set.services.front()->ns,
            set.is_shared() ? "--shared=" + set.name : "--service=" + set.label}},
          {"env", {FieldVariable("POD_IP", "status.podIP"), FieldVariable("POD_NAME", "metadata.name")}},
          {"ports",
           {{{"name", "http"}, {"containerPort", kGatewayPort}},
            {{"name", "admin"}, {"containerPort", kAdminPort}}}},
          {"readinessProbe", Probe("/readyz", 2)},
          {"livenessProbe", Probe("/healthz", 10)},
          {"lifecycle", {{"preStop", {{"sleep", {{"seconds", kGatewayAcceptSeconds}}}}}}},
          {"resources", {{"requests", ToJson(Resources{{"cpu", kGatewayCores}})}}},
          {"securityContext",
           {{"allowPrivilegeEscalation", false},
            {"readOnlyRootFilesystem", true},
            {"capabilities", {{"drop", {"ALL"}}}}}}};
}

// The Secrets are optional, so that a missing one stops only its own endpoint.
void MountSecrets(const GatewaySet& set, Json& pod) {
  std::map<std::string, Json> sources;
  for (const Variant* variant : VariantsOf(set)) {
    for (const Endpoint& endpoint : variant->endpoints) {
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
  pod["containers"][0]["env"].push_back({{"name", "SPILLWAY_SECRETS_FOLDER"}, {"value", kSecretsFolder}});
}

// The Secret is optional, so that the gateways start without it and the status can say that it is missing.
void MountApiKeys(const GatewaySet& set, Json& pod) {
  std::set<std::string> secrets;
  for (const InferenceService* service : set.services) secrets.insert(service->gateway.api_keys);
  secrets.erase("");
  Json& container = pod["containers"][0];
  for (const std::string& secret : secrets) {
    const std::string volume = set.is_shared() ? "api-keys-" + Fingerprint(secret) : "api-keys";
    pod["volumes"].push_back({{"name", volume}, {"secret", {{"secretName", secret}, {"optional", true}}}});
    container["volumeMounts"].push_back(
        {{"name", volume},
         {"mountPath", kApiKeysFolder + (set.is_shared() ? "/" + secret : "")},
         {"readOnly", true}});
  }
  if (!secrets.empty()) container["args"].push_back(std::format("--api-keys={}", kApiKeysFolder));
}

// Sets the gateway's memory request and limit. The limit leaves room for a second copy of the buffers, which
// decompressing or splitting a body needs. If the user sets either amount, neither is set here, because the
// two might conflict.
void SizeMemory(const GatewaySet& set, Json& pod) {
  double buffers = 0;
  double all = 0;
  for (const InferenceService* service : set.services) {
    buffers = std::max(buffers, service->gateway.max_buffered_bytes);
    all += service->gateway.max_buffered_bytes;
  }
  // A shared limit is rounded up to a power of two, so that few new services restart the pods.
  const double most =
      set.is_shared() ? std::exp2(std::ceil(std::log2(kCopiesWhenShared * all))) : 2 * buffers;
  for (Json& container : pod["spec"]["containers"]) {
    if (TextAt(container, "/name") != "gateway") continue;
    if (!At(container, "/resources/requests/memory").is_null() ||
        !At(container, "/resources/limits/memory").is_null())
      return;
    container["resources"]["requests"]["memory"] = FormatQuantity(kOwnMemory + buffers);
    container["resources"]["limits"]["memory"] = FormatQuantity(kOwnMemory + most);
  }
}

// A gateway that stops first must not cut the calls that a replica would be left to finish.
int GraceSeconds(const GatewaySet& set) {
  int seconds = kLeastGraceSeconds;
  for (const Variant* variant : VariantsOf(set))
    seconds = std::max(seconds, kGatewayAcceptSeconds + variant->grace_seconds);
  return seconds;
}

const GatewaySettings& SettingsOf(const GatewaySet& set) { return set.services.front()->gateway; }

std::string AccountOf(const GatewaySet& set) {
  const std::string& own = SettingsOf(set).service_account_name;
  return own.empty() ? set.name : own;
}

// Collects the children of a set.
struct SetChildren {
  void Add(const kube::Resource& resource, std::string_view kind, std::string_view name, Json body) {
    children.push_back(
        MakeChild(*set.services.front(), resource, kind, name, set.Selector(), std::move(body)));
  }

  void AddRights(const std::set<std::string>& accounts) {
    if (accounts.contains(set.name) && SettingsOf(set).service_account_name != set.name)
      Add(kube::kServiceAccounts, "ServiceAccount", set.name, Json::object());
    Json subjects = Json::array();
    for (const std::string& each : accounts) {
      subjects.push_back(
          {{"kind", "ServiceAccount"}, {"name", each}, {"namespace", set.services.front()->ns}});
    }
    Add(kube::kRoleBindings, "RoleBinding", set.name,
        {{"roleRef",
          {{"apiGroup", "rbac.authorization.k8s.io"}, {"kind", "ClusterRole"}, {"name", gateway.role}}},
         {"subjects", subjects}});
  }

  void AddService(const ServiceSettings& service, const Labels& selector, int target_port) {
    Json ports = {{{"name", "http"}, {"port", service.port}, {"targetPort", target_port}}};
    // Istio goes by a port's name, and the Gateway API by its appProtocol. Both understand this one.
    if (service.grpc_port > 0) {
      ports.push_back({{"name", "grpc"},
                       {"port", service.grpc_port},
                       {"targetPort", target_port},
                       {"appProtocol", "kubernetes.io/h2c"}});
    }
    Add(kube::kServices, "Service", service.name,
        {{"metadata", {{"annotations", service.annotations}}},
         {"spec", {{"selector", selector}, {"ports", ports}}}});
  }

  // `ports` are those at which the gateways call each other.
  void AddPods(const CapacityPools& pools, const std::set<int>& ports, int dispatchers = 1) {
    children.push_back(MeshService(*set.services.front(), set.name + "-pods", set.Selector(), ports));
    const Json pod = GatewayPod(set, pools, gateway);
    const int seats = SeatsIn(At(pod, "/spec"));
    const int replicas =
        std::clamp((dispatchers + seats - 1) / seats, SettingsOf(set).replicas, kMaxGateways);
    const Json selector = {{"matchLabels", set.Selector()}};
    Add(kube::kDeployments, "Deployment", set.name,
        {{"spec",
          {{"replicas", replicas},
           {"selector", selector},
           {"strategy", {{"rollingUpdate", {{"maxUnavailable", 0}, {"maxSurge", 1}}}}},
           {"template", pod}}}});
    children.back().account = AccountOf(set);
    Add(kube::kDisruptionBudgets, "PodDisruptionBudget", set.name,
        {{"spec",
          {{"selector", selector}, {"maxUnavailable", 1}, {"unhealthyPodEvictionPolicy", "AlwaysAllow"}}}});
  }

  const GatewaySet& set;
  const GatewayTemplate& gateway;
  std::vector<Child> children;
};

}  // namespace

GatewaySet GatewaySet::OwnOf(const InferenceService& service) {
  return {.name = service.name + "-gateway", .label = service.name, .services = {&service}};
}

GatewaySet GatewaySet::Shared(const std::string& name, std::vector<const InferenceService*> services) {
  return {.name = name, .label = LabelOfSet(name), .services = std::move(services)};
}

Labels GatewaySet::Selector() const { return {{kServiceLabel, label}, {kRoleLabel, "gateway"}}; }

Json GatewayPod(const GatewaySet& set, const CapacityPools& pools, const GatewayTemplate& gateway) {
  const Labels labels = set.Selector();
  const Json spread = {{"topologyKey", "kubernetes.io/hostname"},
                       {"maxSkew", 1},
                       {"whenUnsatisfiable", "ScheduleAnyway"},
                       {"labelSelector", {{"matchLabels", labels}}}};
  Json spec = {
      {"terminationGracePeriodSeconds", GraceSeconds(set)},
      {"securityContext", {{"runAsNonRoot", true}, {"seccompProfile", {{"type", "RuntimeDefault"}}}}},
      {"nodeSelector", {{"kubernetes.io/os", "linux"}, {"kubernetes.io/arch", "amd64"}}},  // As the image is.
      {"enableServiceLinks", false},
      {"affinity", AwayFromPools(set, pools)},
      {"topologySpreadConstraints", Json::array({spread})},
      {"containers", Json::array({Container(set, gateway)})}};
  for (const std::string& secret : gateway.pull_secrets)
    spec["imagePullSecrets"].push_back({{"name", secret}});
  MountSecrets(set, spec);
  MountApiKeys(set, spec);

  Json pod = {{"spec", spec}};
  Overlay(pod, SettingsOf(set).pod_template);
  SizeMemory(set, pod);
  if (!set.is_shared()) AddSeats(pod["spec"]);  // A shared gateway has a thread for each service instead.
  // Set these last, so that a user's template cannot change them: the Service and the RoleBinding need them.
  Overlay(pod, {{"metadata", {{"labels", labels}}}, {"spec", {{"serviceAccountName", AccountOf(set)}}}});
  for (const char* label : {kGroupLabel, kPoolLabel, kVariantLabel}) pod["metadata"]["labels"].erase(label);
  return pod;
}

std::set<std::string> AccountsOf(const GatewaySet& set, const Pods& pods) {
  std::set<std::string> accounts = {AccountOf(set)};
  for (const auto& pod : pods) {
    if (pod->is_gateway && !pod->account.empty()) accounts.insert(pod->account);
  }
  return accounts;
}

std::vector<Child> GatewayChildren(const InferenceService& service, const CapacityPools& pools,
                                   const GatewayTemplate& gateway, const std::set<std::string>& accounts,
                                   const GatewayPlacement& placement, bool runs_its_own, int dispatchers) {
  const GatewaySet own = GatewaySet::OwnOf(service);
  SetChildren made{.set = own, .gateway = gateway};
  made.AddRights(accounts);  // Profiling Jobs use the identity too.
  if (placement.serving.empty()) {
    made.AddService(service.service, own.Selector(), kGatewayPort);
  } else {
    made.AddService(service.service, GatewaySet::Shared(placement.serving, {&service}).Selector(),
                    placement.port);
  }
  if (runs_its_own) made.AddPods(pools, {kGatewayPort}, dispatchers);
  return std::move(made.children);
}

std::vector<Child> SharedChildren(const GatewaySet& set, const CapacityPools& pools,
                                  const GatewayTemplate& gateway, const std::set<std::string>& accounts,
                                  const std::vector<kube::Subject>& owners, const std::set<int>& ports) {
  SetChildren made{.set = set, .gateway = gateway};
  made.AddRights(accounts);
  made.AddService({.name = set.name}, set.Selector(), kGatewayPort);
  made.AddPods(pools, ports);
  Json references = Json::array();
  for (const kube::Subject& owner : owners) {
    references.push_back(
        {{"apiVersion", owner.api_version}, {"kind", owner.kind}, {"name", owner.name}, {"uid", owner.uid}});
  }
  for (Child& child : made.children) child.object["metadata"]["ownerReferences"] = references;
  return std::move(made.children);
}

std::string UrlOf(const InferenceService& service) {
  const int port = service.service.port;
  return std::format("http://{}.{}.svc{}", service.service.name, service.ns,
                     port == 80 ? "" : std::format(":{}", port));
}

}  // namespace spillway
