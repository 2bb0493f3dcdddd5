#include <unistd.h>

#include <iostream>
#include <set>

#include "cli/cluster_flags.h"
#include "cli/commands.h"
#include "controllers/objects.h"
#include "lib/api/fields.h"
#include "lib/api/yaml.h"
#include "lib/kube/client.h"
#include "lib/text/text_file.h"

namespace spillway {
namespace {

constexpr const char* kInstanceType = "node.kubernetes.io/instance-type";
constexpr const char* kHostName = "kubernetes.io/hostname";
constexpr const char* kKarpenterPool = "karpenter.sh/nodepool";
// The node groups of EKS, GKE and AKS, which cluster-autoscaler sizes.
constexpr std::array kGroupLabels{"eks.amazonaws.com/nodegroup", "cloud.google.com/gke-nodepool",
                                  "kubernetes.azure.com/agentpool"};
// The labels that say how a node is bought, each with its value for spot.
const Labels kSpotLabels = {{"karpenter.sh/capacity-type", "spot"},
                            {"eks.amazonaws.com/capacityType", "SPOT"},
                            {"cloud.google.com/gke-spot", "true"},
                            {"cloud.google.com/gke-preemptible", "true"},
                            {"kubernetes.azure.com/scalesetpriority", "spot"}};
// Taints that mark a node as not for workloads, and those that tell of a passing state.
constexpr std::array kReservingTaints{"node-role.kubernetes.io/", "CriticalAddonsOnly", "virtual-kubelet.io/",
                                      "eks.amazonaws.com/compute-type"};
constexpr std::array kPassingTaints{"node.kubernetes.io/",
                                    "node.cloudprovider.kubernetes.io/",
                                    "node.cluster.x-k8s.io/",
                                    "node.cilium.io/",
                                    "karpenter.sh/",
                                    "aws-node-termination-handler/",
                                    "cloud.google.com/impending-node-termination",
                                    "ToBeDeletedByClusterAutoscaler"};

bool StartsWithAny(std::string_view key, const auto& prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return key.starts_with(prefix); });
}

struct Node : NodeObject {
  std::set<Json> tolerations;
};

// Like nodes, which make one pool.
struct Suggestion {
  std::string name;
  Labels selector;
  std::vector<Node> nodes;
  std::optional<double> price;

  [[nodiscard]] bool IsSpot() const {
    return std::ranges::any_of(kSpotLabels, [&](const auto& label) { return Matches({label}, selector); });
  }
};

// Gives nothing for a node that replicas should not use.
std::optional<Node> ReadNode(const Json& object) {
  Node node{*TrimNode(object)};
  for (const Json& taint : At(object, "/spec/taints")) {
    const std::string key = TextAt(taint, "/key");
    if (StartsWithAny(key, kReservingTaints)) return std::nullopt;
    if (StartsWithAny(key, kPassingTaints) || At(taint, "/effect") == "PreferNoSchedule") continue;
    Json toleration = taint;
    toleration.erase("timeAdded");
    node.tolerations.insert(toleration);
  }
  // One that is not Ready may still lack its DaemonSets.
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

Labels SelectorFor(const Node& node) {
  Labels selector;
  const auto keep = [&](std::string_view key) {
    if (const auto label = node.labels.find(key); label != node.labels.end()) selector.insert(*label);
  };
  keep(kInstanceType);
  if (selector.empty())
    return {{kHostName, node.labels.contains(kHostName) ? node.labels.at(kHostName) : node.name}};
  keep(kKarpenterPool);
  for (const char* key : kGroupLabels) keep(key);
  for (const auto& [key, value] : kSpotLabels) keep(key);
  return selector;
}

std::string AsName(std::string_view text) {
  std::string name;
  for (const unsigned char c : text.substr(0, 50))
    name += std::isalnum(c) != 0 ? static_cast<char>(std::tolower(c)) : '-';
  return name.substr(0, name.find_last_not_of('-') + 1);
}

std::vector<Suggestion> Suggest(const std::map<std::string, Node>& nodes) {
  std::map<Labels, std::vector<Node>> alike;
  for (const auto& [name, node] : nodes) alike[SelectorFor(node)].push_back(node);
  std::vector<Suggestion> pools;
  std::map<std::string, int> uses;
  for (const auto& [selector, members] : alike) {
    Suggestion& pool = pools.emplace_back(Suggestion{.selector = selector, .nodes = members});
    pool.name = AsName(selector.at(selector.contains(kInstanceType) ? kInstanceType : kHostName));
    if (pool.IsSpot()) pool.name += "-spot";
    if (const int use = ++uses[pool.name]; use > 1) pool.name += std::format("-{}", use);
  }
  std::ranges::sort(pools, {}, &Suggestion::name);
  return pools;
}

// The least that any node has left. A device counts once any has it, since its plugin may be starting.
Resources Allocatable(const std::vector<Node>& nodes) {
  constexpr double kMebibyte = 1 << 20;
  Resources room = {{"cpu", kUnlimited}, {"memory", kUnlimited}};
  for (const Node& node : nodes) {
    for (const char* name : {"cpu", "memory"})
      room[name] = std::clamp(Amount(node.allocatable, name), 0.0, room[name]);
    for (const auto& [name, amount] : node.allocatable) {
      if (name.find('/') != std::string::npos && amount > Amount(room, name)) room[name] = amount;
    }
  }
  room["cpu"] = std::round(room["cpu"] * 1000) / 1000;
  room["memory"] = std::floor(room["memory"] / kMebibyte) * kMebibyte;
  return room;
}

Json SpecOf(const Suggestion& pool) {
  Json spec = {{"selector", pool.selector}, {"allocatable", ToJson(Allocatable(pool.nodes))}};
  for (const Json& toleration : pool.nodes.front().tolerations) {
    const auto needs_it = [&](const Node& node) { return node.tolerations.contains(toleration); };
    if (std::ranges::all_of(pool.nodes, needs_it)) spec["tolerations"].push_back(toleration);
  }
  spec["pricePerHour"] = *pool.price;
  if (pool.IsSpot()) spec["spot"] = true;
  if (pool.selector.contains(kHostName)) spec.update({{"scaling", "Fixed"}, {"max", 1}});
  const auto is_in_group = [&](const char* key) { return pool.selector.contains(key); };
  if (!pool.selector.contains(kKarpenterPool) && std::ranges::any_of(kGroupLabels, is_in_group))
    spec["linger"] = "10m";
  return spec;
}

void Print(const Suggestion& pool, const std::vector<Suggestion>& all) {
  std::cout << std::format("---\n# From {} Ready node{}.\n", pool.nodes.size(),
                           pool.nodes.size() == 1 ? "" : "s");
  if (!pool.nodes.front().machine.empty()) {
    std::cout
        << "# These are Cluster API's. Unless an autoscaler sizes them, set scaling and scaleTargetRef.\n";
  }
  for (const Suggestion& other : all) {
    if (&other != &pool && Matches(pool.selector, other.selector)) {
      std::cout << std::format("# This selector also matches the nodes of {}; add a label that they lack.\n",
                               other.name);
    }
  }
  std::cout << ToYaml({{"apiVersion", kApiVersion},
                       {"kind", "CapacityPool"},
                       {"metadata", {{"name", pool.name}}},
                       {"spec", {{"nodes", SpecOf(pool)}}}});
}

std::optional<double> ReadPrice(std::string_view text) {
  if (text.starts_with('$')) text.remove_prefix(1);
  const std::optional<double> price = ToNumber(text);
  return price && *price >= 0 && *price <= Range().max ? price : std::nullopt;
}

Result<> SetPrice(std::string_view flag, std::vector<Suggestion>& pools) {
  const size_t equals = flag.find('=');
  const std::optional<double> price = ReadPrice(flag.substr(equals + 1));
  if (equals == std::string_view::npos || !price) return Fail("--price {} is not like c6i-large=0.085", flag);
  const auto pool = std::ranges::find(pools, AsName(flag.substr(0, equals)), &Suggestion::name);
  if (pool == pools.end()) return Fail("--price {} names no pool; run without it to see their names", flag);
  pool->price = price;
  return {};
}

void AskForPrice(Suggestion& pool) {
  for (std::string line; !pool.price; pool.price = ReadPrice(line)) {
    std::cerr << std::format("Dollars an hour for one node of {} (none leaves it out): ", pool.name);
    if (!std::getline(std::cin, line) || line.empty()) return;
  }
}

struct Flags {
  ClusterFlags cluster;
  std::vector<std::string> prices;
};

Result<> RunSuggest(const Flags& flags) {
  Result<kube::Config> config = flags.cluster.Load();
  if (!config.ok()) return config.error();
  kube::Client client(*std::move(config));
  const Result<std::map<std::string, Node>> nodes = ReadNodes(client);
  if (!nodes.ok()) return nodes.error();
  std::vector<Suggestion> pools = Suggest(*nodes);
  if (pools.empty()) return Fail("the cluster has no Ready node for workloads; start one of each kind first");

  for (const std::string& flag : flags.prices) {
    if (Result<> set = SetPrice(flag, pools); !set.ok()) return set;
  }
  if (flags.prices.empty() && isatty(STDIN_FILENO) != 0) std::ranges::for_each(pools, AskForPrice);

  std::string wanted;
  for (const Suggestion& pool : pools) {
    if (pool.price) {
      Print(pool, pools);
    } else {
      wanted += std::format(" --price {}=DOLLARS", pool.name);
    }
  }
  if (std::ranges::none_of(pools, [](const Suggestion& pool) { return pool.price.has_value(); }))
    return Fail("give the hourly price of one node for each pool that you want:{}", wanted);
  if (!wanted.empty()) std::cerr << "Left out for want of a price:" << wanted << '\n';
  return {};
}

}  // namespace

Run DefinePools(CLI::App& command) {
  const auto flags = std::make_shared<Flags>();
  command.description("Work with CapacityPools")->require_subcommand(1);
  CLI::App& suggest =
      *command.add_subcommand("suggest", "Print CapacityPools for the cluster's nodes. It changes nothing");
  flags->cluster.AddWithoutNamespaceTo(suggest);
  suggest
      .add_option("--price", flags->prices,
                  "Dollars an hour for one node; may be repeated. Without it, you are asked")
      ->type_name("POOL=DOLLARS");
  command.footer(R"(Examples:
  spillway pools suggest > pools.yaml
  spillway pools suggest --price c6i-large=0.085 --price g4dn-xlarge=0.526 | kubectl apply -f -)");
  suggest.footer(command.get_footer());
  return [flags] { return RunSuggest(*flags); };
}

}  // namespace spillway
