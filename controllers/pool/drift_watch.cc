#include "controllers/pool/drift_watch.h"

#include <spdlog/spdlog.h>

#include <set>

#include "lib/kube/conditions.h"

namespace spillway {
namespace {

// NodeClaims are polled, since most clusters have no such kind to watch. Drift is never urgent.
constexpr Seconds kInterval = 30s;
constexpr kube::Resource kNodeClaims{.api_version = "karpenter.sh/v1", .plural = "nodeclaims"};

// The drifted nodes of the Karpenter pools that have any node of `pool`.
Result<std::set<std::string>> ListDrifted(kube::Client& client, const Cluster& cluster,
                                          const NodePool& pool) {
  std::set<std::string> theirs;
  for (const auto& node : cluster.nodes.All()) {
    if (Matches(pool.selector, node->labels) && node->labels.contains(kKarpenterPoolLabel))
      theirs.insert(node->labels.at(kKarpenterPoolLabel));
  }
  std::set<std::string> drifted;
  if (theirs.empty()) return drifted;
  const Selector selector{{{.key = kKarpenterPoolLabel, .values = {theirs.begin(), theirs.end()}}}};
  const Result<Json> claims =
      client.List(kube::WithQuery(kNodeClaims.Collection(), "labelSelector", selector.Query()));
  if (!claims.ok()) return claims.error();
  for (const Json& claim : *claims) {
    if (kube::IsTrue(At(claim, "/status/conditions"), "Drifted"))
      drifted.insert(TextAt(claim, "/status/nodeName"));
  }
  return drifted;
}

}  // namespace

const std::string& DriftWatch::NodeToEmpty(kube::Client& client, const Cluster& cluster,
                                           const std::string& name, const NodePool& pool, TimePoint now) {
  if (pool.scaling == Scaling::kFixed || now < next_look_) return node_;
  next_look_ = now + kInterval;
  const Result<std::set<std::string>> drifted = ListDrifted(client, cluster, pool);
  if (!drifted.ok()) {
    spdlog::warn("pool {}: cannot tell which nodes have drifted: {}", name, drifted.error().message);
    return node_;
  }
  if (drifted->contains(node_)) return node_;
  node_.clear();
  // A new leader goes on with the node that the last had cordoned.
  for (const std::string& each : *drifted) {
    if (const auto node = cluster.nodes.Find(each); node && node->draining_for == name) return node_ = each;
  }
  for (const auto& pod : drifted->empty() ? Pods() : cluster.own_pods.All()) {
    if (pod->pool == name && !pod->node.empty() && drifted->contains(pod->node)) return node_ = pod->node;
  }
  return node_;
}

}  // namespace spillway
