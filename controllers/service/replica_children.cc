#include "controllers/service/replica_children.h"

#include <set>

#include "lib/api/fields.h"
#include "lib/api/names.h"
#include "lib/api/replica_environment.h"

namespace spillway {
namespace {

// The end of the grace period, in which the server is told to stop.
constexpr int kShutdownSeconds = 3;

void SetResources(Json& container, const Resources& shape) {
  Json& resources = container["resources"];
  for (const auto& [name, amount] : shape) {
    resources["requests"][name] = FormatQuantity(amount);
    // A device must have a limit equal to its request. A CPU or memory limit is set only if the template
    // already has one.
    const bool has_limit = At(resources, "/limits").contains(name);
    if (has_limit || (name != "cpu" && name != "memory")) resources["limits"][name] = FormatQuantity(amount);
  }
}

void SetEnvironment(Json& container, const Group& group) {
  Labels ours = ReplicaEnvironment(group.resources, group.concurrency, group.batch_size, group.parameters);
  Json theirs = Json::array();
  for (const Json& variable : At(container, "/env")) {
    const std::string name = TextAt(variable, "/name");
    if (name == "OMP_NUM_THREADS" && !group.parameters.contains(name)) ours.erase(name);
    if (!ours.contains(name)) theirs.push_back(variable);
  }
  // Spillway's variables come first, so that the template's own can refer to them.
  Json& environment = container["env"] = Json::array();
  for (const auto& [name, value] : ours) environment.push_back({{"name", name}, {"value", value}});
  environment.insert(environment.end(), theirs.begin(), theirs.end());
}

void PinToPool(Json& spec, const std::string& name, const NodePool& pool) {
  for (const auto& [key, value] : pool.selector) spec["nodeSelector"][key] = value;
  for (const Json& toleration : pool.tolerations) spec["tolerations"].push_back(toleration);
  // The scheduler spreads pods by default, which would leave no node empty.
  const Json beside_others = {{"topologyKey", "kubernetes.io/hostname"},
                              {"namespaceSelector", Json::object()},
                              {"labelSelector", {{"matchLabels", {{kPoolLabel, name}}}}}};
  spec["affinity"]["podAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"].push_back(
      {{"weight", 100}, {"podAffinityTerm", beside_others}});
}

// Many servers cut their calls on SIGTERM, and only a preStop hook can put that off when a pod is evicted. A
// sleep is the one hook that needs nothing of the image. ReplicaCare ends the wait where that saves a node.
void WaitForCalls(Json& container, const Variant& variant) {
  const Json& own = At(container, "/lifecycle/preStop");
  const int seconds = std::max(variant.grace_seconds - kShutdownSeconds, (variant.grace_seconds + 1) / 2);
  if ((own.is_null() || own.contains("sleep")) && NumberAt(own, "/sleep/seconds") < seconds)
    container["lifecycle"]["preStop"]["sleep"]["seconds"] = seconds;
}

// The variant's pod template, fitted to the group's shape and pinned to its pool.
Json ReplicaTemplate(const Objective& slo, const Variant& variant, const Group& group, const NodePool& pool) {
  Json pod = variant.pod_template;
  PinToPool(pod["spec"], group.pool, pool);
  // Keep the autoscaler from evicting replicas: it would stop one before its replacement is Ready. Spillway
  // repacks replicas itself, and starts the replacement first.
  if (pool.scaling == Scaling::kAutoscaler) {
    pod["metadata"]["annotations"].emplace("karpenter.sh/do-not-disrupt", "true");
    pod["metadata"]["annotations"].emplace("cluster-autoscaler.kubernetes.io/safe-to-evict", "false");
  }
  Json& server = pod["spec"]["containers"][variant.container];
  SetResources(server, group.resources);
  SetEnvironment(server, group);
  if (slo.CountsTokens()) {
    pod["spec"]["terminationGracePeriodSeconds"] = variant.grace_seconds;
    // An engine may listen for minutes before its model is loaded, and SGLang answers this by writing a
    // token.
    server.emplace("readinessProbe", Json{{"httpGet", {{"path", "/health"}, {"port", variant.port}}},
                                          {"periodSeconds", 2},
                                          {"timeoutSeconds", 5}});
  }
  if (!server.contains("readinessProbe")) {
    server["readinessProbe"] = {{"tcpSocket", {{"port", variant.port}}}, {"periodSeconds", 2}};
  }
  for (Json& container : pod["spec"]["containers"]) WaitForCalls(container, variant);
  return pod;
}

// Gateways call pods by address. A service mesh secures such calls only if a Service lists the pod and names
// the port that is called.
Child HeadlessService(const InferenceService& service, const Plan& plan) {
  std::map<int, const char*> protocols;  // By port.
  const auto add = [&](const auto& server) {
    protocols.emplace(server.port, "http");
    if (server.grpc_port > 0) protocols[server.grpc_port] = "grpc";
  };
  for (const Variant& variant : service.variants) {
    if (!variant.pools.empty()) add(variant);
  }
  std::ranges::for_each(plan.ServingGroups(), add);
  Json ports = Json::array();
  for (const auto& [port, protocol] : protocols) {
    ports.push_back(
        {{"name", std::format("{}-{}", protocol, port)}, {"port", port}, {"appProtocol", protocol}});
  }
  const Labels labels = RoleLabels(service, "replica");
  return MakeChild(service, kube::kServices, "Service", service.name + kReplicasSuffix, labels,
                   {{"spec", {{"clusterIP", "None"}, {"selector", labels}, {"ports", ports}}}});
}

}  // namespace

Child GroupDeployment(const InferenceService& service, const Variant& variant, const Group& group,
                      const NodePool& pool) {
  Labels selector = RoleLabels(service, "replica");
  selector[kGroupLabel] = group.name;
  Labels labels = selector;
  labels.insert({{kVariantLabel, variant.name}, {kPoolLabel, group.pool}});
  Json pod = ReplicaTemplate(service.slo, variant, group, pool);
  for (const auto& [key, value] : labels) pod["metadata"]["labels"][key] = value;
  return MakeChild(
      service, kube::kDeployments, "Deployment",
      std::format("{}-{}-{}", service.name, variant.name, group.name), labels,
      {{"spec",
        {{"selector", {{"matchLabels", selector}}}, {"revisionHistoryLimit", 0}, {"template", pod}}}});
}

std::vector<Child> ReplicaChildren(const ServiceConfig& config, const Plan& plan) {
  const InferenceService& service = config.service;
  std::vector<Child> children = {HeadlessService(service, plan)};
  for (const Group& planned : plan.groups) {
    const Option* option = config.catalog.Find(planned.name);
    // The spec no longer has the template of an earlier revision, whose Deployment stays as it is.
    if (option == nullptr || planned.side == Side::kOld) continue;
    children.push_back(GroupDeployment(service, *service.FindVariant(planned.variant), option->group,
                                       config.pools.at(planned.pool).nodes.value()));
  }
  return children;
}

}  // namespace spillway
