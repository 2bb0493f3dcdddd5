#include "controllers/pool/node_sizes.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "lib/text/text_file.h"

namespace spillway {
namespace {

using Node = PoolSuggestion::Node;

// Machines of one size report a little more or less, by their kernel and firmware.
constexpr double kSameSize = 0.05;
// Labels that name hardware which no amount shows.
constexpr std::array kHardwareLabels{"kubernetes.io/arch", "kubernetes.io/os", "nvidia.com/gpu.product",
                                     "cloud.google.com/gke-accelerator"};
// Parts of the keys of labels that say where or which a node is. They can go with its size only by chance.
constexpr std::array kPlaces{"hostname", "topology", "zone", "region", "domain"};
// Parts of the keys of labels that the next node of the same size is likely to have too, the likeliest first.
constexpr std::array kGroupings{"pool", "group", "size", "type", "product", "accelerator", "cpu"};

// Whether `node` shows any device of the maker of `device`. A plugin that is starting shows none, or zero.
bool HasPluginFor(const Node& node, std::string_view device) {
  return std::ranges::any_of(node.capacity, [&](const auto& resource) {
    return resource.second > 0 && resource.first.starts_with(device.substr(0, device.find('/') + 1));
  });
}

// Whether `a` has a device that `b` has another number of.
bool HasOtherDevices(const Node& a, const Node& b, bool of_one_group) {
  return std::ranges::any_of(a.capacity, [&](const auto& resource) {
    const auto& [name, amount] = resource;
    if (!IsDevice(name) || amount == 0) return false;
    return HasPluginFor(b, name) ? Amount(b.capacity, name) != amount
                                 : !of_one_group && !b.capacity.contains(name);
  });
}

// One node may have a taint more for a while. Two that each have one of their own are kept for different
// work.
bool AreKeptApart(const Node& a, const Node& b) {
  return !std::ranges::includes(a.tolerations, b.tolerations) &&
         !std::ranges::includes(b.tolerations, a.tolerations);
}

bool AreAlike(const Node& a, const Node& b, bool of_one_group) {
  for (const char* name : {"cpu", "memory"}) {
    const double larger = std::max(Amount(a.capacity, name), Amount(b.capacity, name));
    if (std::abs(Amount(a.capacity, name) - Amount(b.capacity, name)) > kSameSize * larger) return false;
  }
  const auto differs = [&](const char* key) {
    return a.labels.contains(key) && b.labels.contains(key) && a.labels.at(key) != b.labels.at(key);
  };
  return std::ranges::none_of(kHardwareLabels, differs) && (of_one_group || !AreKeptApart(a, b)) &&
         !HasOtherDevices(a, b, of_one_group) && !HasOtherDevices(b, a, of_one_group);
}

// The position of the first of `parts` that is in `key`, or their number if none is.
size_t FirstIn(std::string_view key, const auto& parts) {
  const std::string lower = Lowercase(key);
  return std::ranges::find_if(parts,
                              [&](const char* part) { return lower.find(part) != std::string::npos; }) -
         parts.begin();
}

bool TellsApart(const std::string& key, const std::vector<std::vector<Node>>& sizes) {
  std::set<std::string> values;
  return std::ranges::all_of(sizes, [&](const std::vector<Node>& size) {
    const auto label = size.front().labels.find(key);
    if (label == size.front().labels.end() || !values.insert(label->second).second) return false;
    const Labels selector = {*label};
    return std::ranges::all_of(size, [&](const Node& node) { return Matches(selector, node.labels); });
  });
}

}  // namespace

bool IsDevice(std::string_view resource) { return resource.find('/') != std::string_view::npos; }

std::vector<std::vector<Node>> SortBySize(std::vector<Node> nodes, bool of_one_group) {
  // A list's first node stands for it, so that should be one that shows its devices.
  std::ranges::stable_partition(nodes, [](const Node& node) {
    return std::ranges::any_of(node.capacity,
                               [](const auto& each) { return IsDevice(each.first) && each.second > 0; });
  });
  std::vector<std::vector<Node>> sizes;
  for (Node& node : nodes) {
    const auto size = std::ranges::find_if(
        sizes, [&](const std::vector<Node>& each) { return AreAlike(each.front(), node, of_one_group); });
    (size == sizes.end() ? sizes.emplace_back() : *size).push_back(std::move(node));
  }
  return sizes;
}

std::string LabelOfSize(const std::vector<std::vector<Node>>& sizes) {
  // With one node of each size, any label that is a node's own would pass for that of its size.
  const bool any_will_do =
      std::ranges::all_of(sizes, [](const std::vector<Node>& size) { return size.size() > 1; });
  std::vector<std::string> keys;
  for (const auto& [key, value] : sizes.front().front().labels) {
    const bool is_likely =
        FirstIn(key, kGroupings) < kGroupings.size() || std::ranges::count(kHardwareLabels, key) > 0;
    if ((any_will_do || is_likely) && FirstIn(key, kPlaces) == kPlaces.size() && TellsApart(key, sizes))
      keys.push_back(key);
  }
  return keys.empty()
             ? ""
             : std::ranges::min(keys, {}, [](const std::string& key) { return FirstIn(key, kGroupings); });
}

}  // namespace spillway
