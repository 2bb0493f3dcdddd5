#include "lib/api/node_costs.h"

#include <algorithm>

namespace spillway {
namespace {

// Bounds the size of the status.
constexpr size_t kMaxSteps = 64;
// Estimation errors can put an hour slightly over budget, which no fleet could undo at once. The usual fleet
// then repays the excess over this period, rather than stopping.
constexpr Seconds kMakeUpTime = 6min;
// Enough halvings to find a rate to the full precision of a double.
constexpr int kBisections = 52;

// How much of the last hour the step at `index` covers.
Seconds LengthOf(const std::vector<NodeCosts::Step>& steps, size_t index, TimePoint now) {
  const TimePoint end = index + 1 < steps.size() ? steps[index + 1].since : now;
  return std::max<Seconds>(end - std::max(steps[index].since, now - 1h), 0s);
}

}  // namespace

void NodeCosts::Record(double per_hour, TimePoint now) {
  if (!steps.empty() && steps.back().per_hour == per_hour) return;
  steps.push_back({.since = now, .per_hour = per_hour});
  while (steps.size() > 1 && steps[1].since <= now - 1h) steps.erase(steps.begin());
  if (steps.size() <= kMaxSteps) return;
  // There are too many steps. Merge two neighbours at the higher rate, choosing the pair that
  // adds least cost.
  const auto added = [&](size_t i) {
    const double rise = steps[i + 1].per_hour - steps[i].per_hour;
    return std::abs(rise) * LengthOf(steps, rise > 0 ? i : i + 1, now);
  };
  size_t best = 0;
  for (size_t i = 1; i + 2 < steps.size(); ++i) best = added(i) < added(best) ? i : best;
  steps[best].per_hour = std::max(steps[best].per_hour, steps[best + 1].per_hour);
  steps.erase(steps.begin() + static_cast<std::ptrdiff_t>(best) + 1);
}

double NodeCosts::Sustained(double per_hour, TimePoint now) const {
  double cost = per_hour;
  for (size_t i = 0; i < steps.size(); ++i)
    cost += std::max(0.0, steps[i].per_hour - per_hour) * (LengthOf(steps, i, now) / 1h);
  return cost;
}

double NodeCosts::Committed(double per_hour, TimePoint now) const {
  const double usual = std::min(per_hour, Usual(now));
  return std::min(Sustained(per_hour, now), Sustained(usual, now) + ((per_hour - usual) * (release / 1h)));
}

double NodeCosts::Affordable(double money, Seconds lasting, TimePoint now) const {
  if (steps.empty() || money == kUnlimited) return money;
  // The present bill goes on for `release`, whatever is planned.
  const auto can_be_kept = [&](double per_hour) {
    return std::max(Sustained(per_hour, now), Sustained(per_hour, now + release)) <= money;
  };
  double kept = can_be_kept(money) ? money : 0;
  double high = money;
  for (int i = 0; i < kBisections && kept < high; ++i) {
    const double middle = (kept + high) / 2;
    (can_be_kept(middle) ? kept : high) = middle;
  }

  const double present = steps.back().per_hour;
  const double usual = Usual(now);
  const double spare = money - Sustained(usual, now);
  if (spare < 0) {
    const double base = std::min(usual, present);
    return std::max(kept, base + (std::min(0.0, money - Sustained(base, now)) / (kMakeUpTime / 1h)));
  }
  const bool can_go_on = (present - usual) * (release / 1h) <= spare;
  return std::max(kept, usual + (can_go_on ? spare / (std::min<Seconds>(lasting, 1h) / 1h) : 0));
}

double NodeCosts::Usual(TimePoint now) const {
  std::vector<std::pair<double, Seconds>> bills;
  Seconds known{};
  for (size_t i = 0; i < steps.size(); ++i)
    known += bills.emplace_back(steps[i].per_hour, LengthOf(steps, i, now)).second;
  std::ranges::sort(bills);
  Seconds below{};
  for (const auto& [per_hour, length] : bills) {
    below += length;
    if (below >= known / 2) return per_hour;
  }
  return kUnlimited;
}

}  // namespace spillway
