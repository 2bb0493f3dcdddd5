#include "lib/api/resources.h"

#include <algorithm>

namespace spillway {

double Amount(const Resources& resources, std::string_view name) {
  const auto found = resources.find(name);
  return found == resources.end() ? 0 : found->second;
}

void Add(Resources& total, const Resources& amounts, double times) {
  for (const auto& [name, amount] : amounts) total[name] += amount * times;
}

void Take(Resources& room, const Resources& request, double times) {
  for (auto& [name, amount] : room) amount -= Amount(request, name) * times;
}

void RaiseTo(Resources& amounts, const Resources& least) {
  for (const auto& [name, amount] : least) amounts[name] = std::max(amounts[name], amount);
}

int CountThatFit(const Resources& request, const Resources& room) {
  double count = 110;
  for (const auto& [name, amount] : request) {
    if (name == kDisk && !room.contains(name)) continue;
    // Without the allowance, 1800m would hold only two of 600m after some subtraction.
    if (amount > 0) count = std::min(count, (Amount(room, name) / amount) + 1e-9);
  }
  return static_cast<int>(std::max(count, 0.0));
}

double ShareOf(const Resources& request, const Resources& room) {
  double share = 0;
  for (const auto& [name, amount] : room) {
    if (amount > 0) share = std::max(share, Amount(request, name) / amount);
  }
  return std::min(share, 1.0);
}

bool Matches(const Labels& selector, const Labels& labels) { return std::ranges::includes(labels, selector); }

}  // namespace spillway
