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

int Instances(const Ratings::Endpoint& endpoint, Seconds usable, double overflow) {
  const PlannedEndpoint& planned = endpoint.planned;
  if (planned.startup + endpoint.rating.p99 <= usable) return 0;
  const double needed =
      std::max(std::ceil(kFewest / planned.concurrency), std::ceil(overflow / endpoint.rating.capacity));
  // Each rise means calling every instance at once, so the count moves in steps.
  const bool stands = needed <= planned.warm && needed >= 0.7 * planned.warm;
  return static_cast<int>(
      std::min<double>(stands ? planned.warm : std::floor(1.15 * needed), planned.max_instances));
}

}  // namespace

void WarmPool::Add(double rate) { peak_ = std::max(rate, peak_ * (1 - (1s / kPeakMemory))); }

std::vector<PlannedEndpoint> WarmPool::Plan(const InferenceService& service, const Ratings& ratings,
                                            double capacity, double lasting) const {
  const Seconds usable = service.slo.Usable();
  double overflow = std::max((kMargin * peak_) - capacity, peak_ - lasting);
  std::vector<PlannedEndpoint> endpoints;
  bool covered = false;
  for (const Ratings::Endpoint& endpoint : ratings.endpoints) {
    // One that is late only by what traffic has shown stays listed, so that traffic can clear it.
    if (!endpoint.usable && Rate(endpoint.planned, usable, {}, endpoint.planned.network_delay).p99 > usable)
      continue;
    PlannedEndpoint& planned = endpoints.emplace_back(endpoint.planned);
    planned.warm = covered ? 0 : Instances(endpoint, usable, overflow);
    // The next one is kept warm too, unless this one can be counted on for the whole burst.
    if (!endpoint.usable || planned.accuracy < service.accuracy.mean.value_or(planned.accuracy)) continue;
    overflow -= endpoint.Capacity();
    covered = covered || (overflow <= 0 && endpoint.Capacity() > 0);
  }
  return endpoints;
}

}  // namespace spillway
