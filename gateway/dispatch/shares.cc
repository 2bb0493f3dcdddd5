#include "gateway/dispatch/shares.h"

#include <algorithm>
#include <numeric>

namespace spillway {
namespace {

// A dispatcher needs a second replica to retry on, and to judge the first against.
constexpr size_t kLeastReplicas = 2;

// FNV-1a with SplitMix64's finish. Gateways of different builds must agree on it, which std::hash does not
// promise.
uint64_t Affinity(std::string_view seat, std::string_view address) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const std::string_view text : {seat, address}) {
    for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  }
  hash = (hash ^ (hash >> 30U)) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ (hash >> 27U)) * 0x94d049bb133111eb;
  return hash ^ (hash >> 31U);
}

size_t ReadyIn(const Routes& routes, const Group& group) {
  const auto ready = routes.replicas.find(group.name);
  return ready == routes.replicas.end() ? 0 : ready->second.size();
}

// The groups whose replicas decide where requests should go. A canary's count only if there are no others.
std::vector<const Group*> MainGroups(const Routes& routes) {
  std::vector<const Group*> groups;
  for (const Group& group : routes.plan.groups) {
    if (routes.Serves(group)) groups.push_back(&group);
  }
  const auto is_canary = [](const Group* group) { return group->side == Side::kNew; };
  if (!std::ranges::all_of(groups, is_canary)) std::erase_if(groups, is_canary);
  return groups;
}

size_t MostDispatchers(const Routes& routes) {
  size_t most = routes.plan.dispatchers;
  size_t largest = 0;
  for (const Group* group : MainGroups(routes)) {
    largest = std::max(largest, ReadyIn(routes, *group));
    // Each dispatcher keeps the mean accuracy alone, so it needs all variants.
    if (routes.accuracy.mean) most = std::min(most, ReadyIn(routes, *group));
  }
  return largest == 0 ? most : std::clamp<size_t>(largest / kLeastReplicas, 1, most);
}

double RowsPerSecond(const Group& group) {
  if (group.batches.empty()) return group.concurrency;
  return group.concurrency * group.batch_size / LatencyAt(group.batches, group.batch_size).Mean().count();
}

// Each replica goes to the seat with most affinity for it that has room. The first seats have room for one
// more.
std::vector<std::vector<std::string>> Deal(std::vector<std::string> addresses,
                                           std::span<const std::string> seats) {
  std::ranges::sort(addresses);
  std::vector<std::vector<std::string>> hands(seats.size());
  for (const std::string& address : addresses) {
    const auto claim = [&](size_t seat) {
      const size_t room = (addresses.size() + seats.size() - 1 - seat) / seats.size();
      return std::pair(hands[seat].size() < room, Affinity(seats[seat], address));
    };
    size_t best = 0;
    for (size_t seat = 1; seat < seats.size(); ++seat) best = claim(seat) > claim(best) ? seat : best;
    hands[best].push_back(address);
  }
  return hands;
}

}  // namespace

Shares::Shares(const Routes& whole, std::span<const std::string> seats)
    : seats_(seats.begin(),
             seats.begin() + static_cast<std::ptrdiff_t>(std::min(seats.size(), MostDispatchers(whole)))),
      parts_(seats_.size(), 1.0 / static_cast<double>(seats_.size())),
      replicas_(seats_.size()) {
  if (seats_.size() == 1) return;
  for (const auto& [group, addresses] : whole.replicas) {
    std::vector<std::vector<std::string>> hands = Deal(addresses, seats_);
    for (size_t seat = 0; seat < seats_.size(); ++seat) replicas_[seat][group] = std::move(hands[seat]);
  }
  std::vector<double> capacities(seats_.size());
  for (const Group* group : MainGroups(whole)) {
    for (size_t seat = 0; seat < seats_.size(); ++seat)
      capacities[seat] += RowsPerSecond(*group) * static_cast<double>(replicas_[seat][group->name].size());
  }
  if (const double all = std::reduce(capacities.begin(), capacities.end()); all > 0)
    std::ranges::transform(capacities, parts_.begin(), [all](double capacity) { return capacity / all; });
}

Routes Shares::For(std::string_view seat, Routes whole) const {
  const auto index = std::ranges::find(seats_, seat) - seats_.begin();
  whole.keep_warm = whole.keep_warm && index == 0;
  if (seats_.size() == 1 || index == std::ssize(seats_)) return whole;
  whole.part = {.before = std::reduce(parts_.begin(), parts_.begin() + index), .size = parts_[index]};
  // A sequence stays with its replica when that goes to another dispatcher.
  for (const auto& [group, addresses] : whole.replicas)
    whole.stopping.insert(addresses.begin(), addresses.end());
  whole.replicas = replicas_[index];
  for (const auto& [group, addresses] : whole.replicas) {
    for (const std::string& address : addresses) whole.stopping.erase(address);
  }
  return whole;
}

}  // namespace spillway
