#include "planner/search/warm_pool.h"

#include <algorithm>
#include <cmath>

namespace spillway {
namespace {

// A cold start costs as much as keeping an instance warm for hours, so a peak is forgotten that slowly.
constexpr Seconds kPeakMemory = 2h;
// The next burst may be this much larger than any so far.
constexpr double kMargin = 1.7;
constexpr double kFewest = 3;

int Instances(const Menu::Endpoint& endpoint, Seconds usable, double overflow) {
  const Spill& spill = endpoint.spill;
  if (spill.startup + endpoint.rating.worst <= usable) return 0;
  const double needed =
      std::max(std::ceil(kFewest / spill.concurrency), std::ceil(overflow / endpoint.rating.capacity));
  // Each rise means calling every instance at once, so the count moves in steps.
  const bool stands = needed <= spill.warm && needed >= 0.7 * spill.warm;
  return static_cast<int>(
      std::min<double>(stands ? spill.warm : std::floor(1.15 * needed), spill.max_instances));
}

}  // namespace

void WarmPool::Add(double rate) { peak_ = std::max(rate, peak_ * (1 - (1s / kPeakMemory))); }

std::vector<Spill> WarmPool::Plan(const InferenceService& service, const Menu& menu, double capacity,
                                  double lasting) const {
  const Seconds usable = service.slo.Usable();
  double overflow = std::max((kMargin * peak_) - capacity, peak_ - lasting);
  std::vector<Spill> endpoints;
  bool covered = false;
  for (const Menu::Endpoint& endpoint : menu.endpoints) {
    // One that is late only by what traffic has shown stays listed, so that traffic can clear it.
    if (!endpoint.usable && Rate(endpoint.spill, usable, {}, endpoint.spill.network_delay).worst > usable)
      continue;
    Spill& spill = endpoints.emplace_back(endpoint.spill);
    spill.warm = covered ? 0 : Instances(endpoint, usable, overflow);
    // The next one is kept warm too, unless this one can be counted on for the whole burst.
    if (!endpoint.usable || spill.accuracy < service.accuracy.mean.value_or(spill.accuracy)) continue;
    overflow -= endpoint.Capacity();
    covered = covered || (overflow <= 0 && endpoint.Capacity() > 0);
  }
  return endpoints;
}

}  // namespace spillway
