#include "controllers/service/replica_children.h"

#include "lib/api/fields.h"
#include "lib/api/names.h"
#include "lib/api/pod_requests.h"
#include "lib/api/replica_environment.h"
#include "lib/protocols/protocol.h"

namespace spillway {
namespace {

// The end of the grace period, in which the server is told to stop.
constexpr int kShutdownSeconds = 3;

// What shapes a replica's pod without being in its group's name. Change the number when a pod is made
// differently from the user's template.
std::string PodVersion(const InferenceService& service) {
  return "2-" + (service.slo.CountsTokens() ? "Tokens" : service.protocol);
}

// Kubernetes wants a limit equal to the request for devices and huge pages.
bool NeedsLimit(std::string_view resource) {
  return resource != "cpu" && resource != "memory" && resource != kDisk;
}

void SetResources(Json& container, const Resources& shape) {
  Json& resources = container["resources"];
  for (const auto& [name, amount] : shape) {
    resources["requests"][name] = FormatQuantity(amount);
    // The template's own limit on disk is not a shape's to lower: a pod that passes it is evicted.
    const bool moves_limit = name != kDisk && At(resources, "/limits").contains(name);
    if (moves_limit || NeedsLimit(name)) resources["limits"][name] = FormatQuantity(amount);
  }
}

// A pod's own `resources` must cover its containers', so they change by as much as the server's.
void SetPodResources(Json& spec, const Variant& variant, const Resources& shape) {
  const Result<PodParts> before = PartsOfPod(At(variant.pod_template, "/spec"));
  for (const char* kind : {"requests", "limits"}) {
    const Result<Resources> stated = ParseResources(At(spec, std::format("/resources/{}", kind)));
    if (!stated.ok() || !before.ok()) continue;
    for (const auto& [name, amount] : *stated) {
      if (!shape.contains(name)) continue;
      const double moved = amount + shape.at(name) - Amount(variant.requests, name);
      const double least = std::string_view(kind) == "limits" ? amount : Amount(before->starting, name);
      spec["resources"][kind][name] = FormatQuantity(std::max(moved, least));
    }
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

// A server may listen for minutes before its model is loaded, so it is asked wherever its protocol has a way.
Json DefaultProbe(const InferenceService& service, const Variant& variant) {
  const protocols::Protocol& protocol =
      service.slo.CountsTokens() ? protocols::LanguageModels() : protocols::ProtocolNamed(service.protocol);
  const bool can_ask = service.slo.CountsTokens() || &protocol == &protocols::OpenInference() ||
                       &protocol == &protocols::KServeV1();
  if (!can_ask || variant.port == variant.grpc_port)
    return {{"tcpSocket", {{"port", variant.port}}}, {"periodSeconds", 2}};
  // The answer may wait behind a batch, and SGLang takes up to this long to write a token for it.
  constexpr int kTimeoutSeconds = 20;
  return {{"httpGet", {{"path", protocol.ReadyPath(variant.model_name)}, {"port", variant.port}}},
          {"periodSeconds", 2},
          {"timeoutSeconds", kTimeoutSeconds}};
}

// The variant's pod template, fitted to the group's shape and pinned to its pool.
Json ReplicaTemplate(const InferenceService& service, const Variant& variant, const Group& group,
                     const NodePool& pool) {
  Json pod = variant.pod_template;
  Json& spec = pod["spec"];
  PinToPool(spec, group.pool, pool);
  // An autoscaler would stop a replica before its replacement is Ready. Spillway repacks replicas itself, and
  // starts the replacement first.
  if (pool.scaling == Scaling::kAutoscaler) KeepFromAutoscaler(pod);
  // A Service named vllm would otherwise set VLLM_PORT to a URL, which vLLM refuses. Other servers read
  // variables of that form too.
  spec.emplace("enableServiceLinks", false);
  if (service.slo.CountsTokens()) spec["terminationGracePeriodSeconds"] = variant.grace_seconds;
  SetPodResources(spec, variant, group.resources);
  Json& server = spec["containers"][variant.container];
  SetResources(server, group.resources);
  SetEnvironment(server, group);
  server.emplace("readinessProbe", DefaultProbe(service, variant));
  for (Json& container : spec["containers"]) WaitForCalls(container, variant);
  return pod;
}

// The ports at which replicas are called, by the spec or by a group of an earlier one.
std::set<int> ServerPorts(const InferenceService& service, const Plan& plan) {
  std::set<int> ports;
  const auto add = [&](const auto& server) { ports.insert({server.port, server.grpc_port}); };
  for (const Variant& variant : service.variants) {
    if (!variant.pools.empty()) add(variant);
  }
  std::ranges::for_each(plan.ServingGroups(), add);
  ports.erase(0);
  return ports;
}

}  // namespace

void KeepFromAutoscaler(Json& pod) {
  pod["metadata"]["annotations"].emplace("karpenter.sh/do-not-disrupt", "true");
  pod["metadata"]["annotations"].emplace("cluster-autoscaler.kubernetes.io/safe-to-evict", "false");
}

Child GroupDeployment(const InferenceService& service, const Variant& variant, const Group& group,
                      const NodePool& pool) {
  Labels selector = RoleLabels(service, "replica");
  selector[kGroupLabel] = group.name;
  Labels labels = selector;
  labels.insert({{kVariantLabel, variant.name}, {kPoolLabel, group.pool}});
  Json pod = ReplicaTemplate(service, variant, group, pool);
  for (const auto& [key, value] : labels) pod["metadata"]["labels"][key] = value;
  return MakeChild(
      service, kube::kDeployments, "Deployment",
      std::format("{}-{}-{}", service.name, variant.name, group.name), labels,
      {{"metadata", {{"annotations", {{kPodVersionAnnotation, PodVersion(service)}}}}},
       {"spec",
        {{"selector", {{"matchLabels", selector}}}, {"revisionHistoryLimit", 0}, {"template", pod}}}});
}

std::set<std::string> GroupsMadeOtherwise(const InferenceService& service, const Children& deployments) {
  std::set<std::string> groups;
  for (const auto& deployment : deployments) {
    if (deployment->pod_version != PodVersion(service)) groups.insert(deployment->group);
  }
  return groups;
}

std::vector<Child> ReplicaChildren(const ServiceConfig& config, const Plan& plan,
                                   const std::set<std::string>& left_alone) {
  const InferenceService& service = config.service;
  const std::set<int> ports = ServerPorts(service, plan);
  std::vector<Child> children = {
      MeshService(service, service.name + kReplicasSuffix, RoleLabels(service, "replica"), ports)};
  if (service.profiling)
    children.push_back(MeshService(service, service.name + "-trials", RoleLabels(service, "trial"), ports));
  for (const Group& planned : plan.groups) {
    const Option* option = config.catalog.Find(planned.name);
    // The spec no longer has the template of an earlier revision, whose Deployment stays as it is.
    if (option == nullptr || planned.side == Side::kOld || left_alone.contains(planned.name)) continue;
    children.push_back(GroupDeployment(service, *service.FindVariant(planned.variant), option->group,
                                       config.pools.at(planned.pool).nodes.value()));
  }
  return children;
}

}  // namespace spillway
