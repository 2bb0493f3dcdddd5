#include "controllers/pool/linger_gauge.h"

#include <algorithm>
#include <set>

namespace spillway {
namespace {

// Differences below this are ignored: passes can be this far apart, and a machine takes a moment to go.
constexpr Seconds kNoise = 30s;
// A node that stays longer is being kept for another reason, such as its group's least size.
constexpr Seconds kLongestLinger = 1h;

}  // namespace

std::optional<Seconds> LingerGauge::Watch(const NodePool& pool, const PoolState& state, TimePoint now) {
  std::map<std::string, TimePoint> gone = std::exchange(empty_since_, {});
  if (pool.scaling != Scaling::kAutoscaler) return std::nullopt;
  std::set<std::string_view> used;
  for (const PoolState::Pod& pod : state.pods) used.insert(pod.node);
  for (const PoolState::Node& node : state.nodes) {
    const auto known = gone.extract(node.name);
    if (node.removable && !used.contains(node.name)) empty_since_[node.name] = known ? known.mapped() : now;
  }
  std::optional<Seconds> longest;
  for (const auto& [name, since] : gone) {
    const Seconds stayed = now - since;
    if (stayed > pool.linger + kNoise && stayed < kLongestLinger)
      longest = std::max(longest.value_or(0s), stayed);
  }
  return longest;
}

}  // namespace spillway
