#include "controllers/pool/suggestions.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "controllers/pool/node_sizes.h"
#include "lib/api/fields.h"
#include "lib/api/yaml.h"
#include "lib/text/text_file.h"

namespace spillway {
namespace {

constexpr const char* kInstanceType = "node.kubernetes.io/instance-type";
constexpr const char* kHostName = "kubernetes.io/hostname";
// With no cloud, these distributions give their own name as every node's instance type.
constexpr auto kDistributions = std::to_array<std::string_view>({"k3s", "rke2", "k0s", "microk8s", "talos"});
constexpr const char* kKarpenterPool = "karpenter.sh/nodepool";
// The node groups of EKS, eksctl, GKE and AKS, which cluster-autoscaler sizes.
constexpr std::array kGroupLabels{"eks.amazonaws.com/nodegroup", "alpha.eksctl.io/nodegroup-name",
                                  "cloud.google.com/gke-nodepool", "kubernetes.azure.com/agentpool"};
// The labels that say how a node is bought, each with its value for spot.
const Labels kSpotLabels = {{"karpenter.sh/capacity-type", "spot"},
                            {"eks.amazonaws.com/capacityType", "SPOT"},
                            {"node.kubernetes.io/lifecycle", "spot"},
                            {"node-lifecycle", "spot"},
                            {"cloud.google.com/gke-spot", "true"},
                            {"cloud.google.com/gke-preemptible", "true"},
                            {"kubernetes.azure.com/scalesetpriority", "spot"}};
// Taints that mark a node as not for workloads, the exceptions to those, and taints that tell of a passing
// state.
constexpr std::array kReservingTaints{"node-role.kubernetes.io/", "CriticalAddonsOnly", "virtual-kubelet.io/",
                                      "eks.amazonaws.com/compute-type"};
constexpr std::array kWorkerTaints{"node-role.kubernetes.io/gpu", "node-role.kubernetes.io/worker"};
constexpr std::array kPassingTaints{"node.kubernetes.io/",
                                    "node.cloudprovider.kubernetes.io/",
                                    "node.cluster.x-k8s.io/",
                                    "node.cilium.io/",
                                    "karpenter.sh/",
                                    "aws-node-termination-handler/",
                                    "cloud.google.com/impending-node-termination",
                                    "ToBeDeletedByClusterAutoscaler"};

// The labels by which NVIDIA's GPU Feature Discovery and GKE say that a GPU is in time slices, and in how
// many.
struct Slicing {
  const char* key;
  const char* value;
  const char* count;
};
constexpr std::array kSlicings{
    Slicing{"nvidia.com/gpu.sharing-strategy", "time-slicing", "nvidia.com/gpu.replicas"},
    Slicing{"cloud.google.com/gke-gpu-sharing-strategy", "time-sharing",
            "cloud.google.com/gke-max-shared-clients-per-gpu"}};

bool StartsWithAny(std::string_view key, const auto& prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return key.starts_with(prefix); });
}

using Node = PoolSuggestion::Node;

bool IsSpot(const Node& node) {
  return std::ranges::any_of(kSpotLabels, [&](const auto& label) { return Matches({label}, node.labels); });
}

std::string LabelOf(const Node& node, std::string_view key) {
  const auto label = node.labels.find(key);
  return label == node.labels.end() ? "" : label->second;
}

// Gives nothing for a node that replicas should not use.
std::optional<Node> ReadNode(const Json& object) {
  Node node{*TrimNode(object)};
  const Result<Resources> capacity = ParseResources(At(object, "/status/capacity"));
  node.capacity = capacity.ok() && !capacity->empty() ? *capacity : node.allocatable;
  // A distribution that stands in for a cloud has its name in the provider's ID too.
  const std::string type = LabelOf(node, kInstanceType);
  node.has_type = !type.empty() && std::ranges::count(kDistributions, Lowercase(type)) == 0 &&
                  !TextAt(object, "/spec/providerID").starts_with(type + "://");
  for (const Json& taint : At(object, "/spec/taints")) {
    const std::string key = TextAt(taint, "/key");
    if (StartsWithAny(key, kReservingTaints) && !StartsWithAny(key, kWorkerTaints)) return std::nullopt;
    if (StartsWithAny(key, kPassingTaints) || At(taint, "/effect") == "PreferNoSchedule") continue;
    Json toleration = taint;
    toleration.erase("timeAdded");
    node.tolerations.insert(toleration);
  }
  // Skip a node that is not Ready, because its DaemonSet pods may still be missing.
  return node.ready ? std::optional(node) : std::nullopt;
}

// Each node's `allocatable` is net of the pods that every node of its kind runs.
Result<std::map<std::string, Node>> ReadNodes(kube::Client& client) {
  std::map<std::string, Node> nodes;
  Result<std::string> listed = client.ForEach(kube::kNodes.Collection(), [&](const Json& object) {
    if (std::optional<Node> node = ReadNode(object)) nodes.emplace(node->name, *node);
  });
  if (!listed.ok()) return listed.error();
  listed = client.ForEach(kube::kPods.Collection(), [&](const Json& object) {
    const std::optional<PodObject> pod = TrimPod(object);
    if (pod && pod->goes_with_node && !pod->terminating && nodes.contains(pod->node))
      Add(nodes[pod->node].allocatable, pod->requests, -1);
  });
  if (!listed.ok()) return listed.error();
  return nodes;
}

Labels HostSelector(const Node& node) {
  return {{kHostName, node.labels.contains(kHostName) ? node.labels.at(kHostName) : node.name}};
}

Labels SelectorFor(const Node& node) {
  if (!node.has_type) return HostSelector(node);
  Labels selector;
  const auto keep = [&](std::string_view key) {
    if (const auto label = node.labels.find(key); label != node.labels.end()) selector.insert(*label);
  };
  keep(kInstanceType);
  keep(kKarpenterPool);
  for (const char* key : kGroupLabels) keep(key);
  for (const auto& [key, value] : kSpotLabels) keep(key);
  return selector;
}

std::string TypeOf(const Node& node) {
  return AsPoolName(LabelOf(node, kInstanceType)) + (IsSpot(node) ? "-spot" : "");
}

PoolSuggestion PoolOfOne(const Node& node) {
  const Labels selector = HostSelector(node);
  return {.name = AsPoolName(selector.at(kHostName)),
          .type = TypeOf(node),
          .selector = selector,
          .nodes = {node},
          .lacks_label = node.has_type};
}

// Adds a pool for each size of `nodes`, which are all that have `selector`.
void AddPools(const Labels& selector, std::vector<Node> nodes, std::vector<PoolSuggestion>& pools) {
  const auto is_group = [&](const char* key) { return selector.contains(key); };
  const std::string type = TypeOf(nodes.front());
  const bool has_type = nodes.front().has_type;
  const std::vector<std::vector<Node>> sizes =
      SortBySize(std::move(nodes), is_group(kKarpenterPool) || std::ranges::any_of(kGroupLabels, is_group));
  if (has_type && sizes.size() == 1) {
    pools.push_back({.name = type, .type = type, .selector = selector, .nodes = sizes.front()});
    return;
  }
  const std::string key = has_type ? LabelOfSize(sizes) : "";
  for (const std::vector<Node>& size : sizes) {
    if (key.empty()) {
      std::ranges::transform(size, std::back_inserter(pools), PoolOfOne);
      continue;
    }
    const std::string& value = size.front().labels.at(key);
    PoolSuggestion& pool =
        pools.emplace_back(PoolSuggestion{.name = AsPoolName(std::format("{}-{}", type, value)),
                                          .type = type,
                                          .selector = selector,
                                          .nodes = size});
    pool.selector[key] = value;
  }
}

// The name of the node group or Karpenter pool that `pool` selects. Empty if it selects none.
std::string GroupOf(const PoolSuggestion& pool) {
  const auto group = std::ranges::find_if(pool.selector, [](const auto& label) {
    return label.first == kKarpenterPool || std::ranges::count(kGroupLabels, label.first) > 0;
  });
  return group == pool.selector.end() ? "" : group->second;
}

std::vector<PoolSuggestion> Suggest(const std::map<std::string, Node>& nodes) {
  std::map<Labels, std::vector<Node>> by_selector;
  for (const auto& [name, node] : nodes) by_selector[SelectorFor(node)].push_back(node);
  std::vector<PoolSuggestion> pools;
  for (auto& [selector, members] : by_selector) AddPools(selector, std::move(members), pools);
  // The user prices pools by name, so a name should say which nodes are meant.
  std::map<std::string, int> uses;
  for (const PoolSuggestion& pool : pools) ++uses[pool.name];
  std::set<std::string> names;
  for (PoolSuggestion& pool : pools) {
    if (uses[pool.name] > 1) pool.name = AsPoolName(std::format("{}-{}", pool.name, GroupOf(pool)));
    const std::string stem = pool.name;
    for (int use = 2; !names.insert(pool.name).second; ++use) pool.name = std::format("{}-{}", stem, use);
  }
  std::ranges::sort(pools, {}, &PoolSuggestion::name);
  return pools;
}

// The least of each resource that any node has left. A device counts if any node has it, because the device
// plugin may still be starting on the others.
Resources Allocatable(const std::vector<Node>& nodes) {
  constexpr double kMebibyte = 1 << 20;
  const auto least = [&](std::string_view name) {
    double amount = kUnlimited;
    for (const Node& node : nodes) amount = std::clamp(Amount(node.allocatable, name), 0.0, amount);
    return amount;
  };
  const auto least_bytes = [&](std::string_view name) {
    return std::floor(least(name) / kMebibyte) * kMebibyte;
  };
  Resources room = {{"cpu", std::round(least("cpu") * 1000) / 1000}, {"memory", least_bytes("memory")}};
  for (const auto& [name, amount] : nodes.front().allocatable) {
    if ((name == "ephemeral-storage" || name.starts_with("hugepages-")) && least_bytes(name) > 0)
      room[name] = least_bytes(name);
  }
  for (const Node& node : nodes) {
    for (const auto& [name, amount] : node.allocatable) {
      if (IsDevice(name) && amount > Amount(room, name)) room[name] = amount;
    }
  }
  return room;
}

Json SpecOf(const PoolSuggestion& pool) {
  Json spec = {{"selector", pool.selector}, {"allocatable", ToJson(Allocatable(pool.nodes))}};
  for (const Json& toleration : pool.nodes.front().tolerations) {
    const auto needs_it = [&](const Node& node) { return node.tolerations.contains(toleration); };
    if (std::ranges::all_of(pool.nodes, needs_it)) spec["tolerations"].push_back(toleration);
  }
  spec["pricePerHour"] = *pool.price;
  if (IsSpot(pool.nodes.front())) spec["spot"] = true;
  for (const auto& [key, value, count] : kSlicings) {
    const std::optional<double> slices = ToNumber(LabelOf(pool.nodes.front(), count));
    if (slices && LabelOf(pool.nodes.front(), key) == value)
      spec["timeSlices"] = static_cast<int>(std::clamp(*slices, 1.0, 1000.0));
  }
  if (pool.selector.contains(kHostName)) spec.update({{"scaling", "Fixed"}, {"max", 1}});
  const auto is_in_group = [&](const char* key) { return pool.selector.contains(key); };
  if (!pool.selector.contains(kKarpenterPool) && std::ranges::any_of(kGroupLabels, is_in_group))
    spec["linger"] = "10m";
  return spec;
}

}  // namespace

std::string AsPoolName(std::string_view text) {
  std::string name;
  for (const unsigned char c : text.substr(0, 50))
    name += std::isalnum(c) != 0 ? static_cast<char>(std::tolower(c)) : '-';
  return name.substr(0, name.find_last_not_of('-') + 1);
}

Result<std::vector<PoolSuggestion>> SuggestPools(kube::Client& client) {
  const Result<std::map<std::string, Node>> nodes = ReadNodes(client);
  if (!nodes.ok()) return nodes.error();
  return Suggest(*nodes);
}

std::string ToYaml(const PoolSuggestion& pool, const std::vector<PoolSuggestion>& all) {
  std::string text =
      std::format("---\n# From {} Ready node{}.\n", pool.nodes.size(), pool.nodes.size() == 1 ? "" : "s");
  if (!pool.nodes.front().machine.empty()) {
    text += "# These are Cluster API's. Unless an autoscaler sizes them, set scaling and scaleTargetRef.\n";
  }
  if (pool.lacks_label) {
    text += std::format(
        "# Nodes of {} differ in size or taints, and no label says which is which. Label each kind to make a "
        "pool of "
        "it.\n",
        pool.type);
  }
  const auto is_selected = [&](const Node& node) { return Matches(pool.selector, node.labels); };
  const bool may_overlap = !pool.selector.contains(kHostName);
  for (const PoolSuggestion& other : all) {
    if (may_overlap && &other != &pool && std::ranges::any_of(other.nodes, is_selected)) {
      text += std::format("# This selector also matches the nodes of {}; add a label that they lack.\n",
                          other.name);
    }
  }
  return text + ToYaml({{"apiVersion", kApiVersion},
                        {"kind", "CapacityPool"},
                        {"metadata", {{"name", pool.name}}},
                        {"spec", {{"nodes", SpecOf(pool)}}}});
}

}  // namespace spillway
