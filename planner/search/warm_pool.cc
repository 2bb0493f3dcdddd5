#include "planner/search/warm_pool.h"

#include <algorithm>
#include <cmath>

#include "planner/tuning.h"

namespace spillway {
namespace {

int Instances(const Ratings::Endpoint& endpoint, double overflow) {
  const PlannedEndpoint& planned = endpoint.planned;
  if (!endpoint.needs_warming) return 0;
  const double needed = std::max(std::ceil(tuning::kFewestWarmSlots / planned.concurrency),
                                 std::ceil(overflow / endpoint.rating.capacity));
  const bool stands = needed <= planned.warm && needed >= tuning::kStandsDownTo * planned.warm;
  return static_cast<int>(std::min<double>(stands ? planned.warm : std::floor(tuning::kWarmStep * needed),
                                           endpoint.InstancesInTime()));
}

}  // namespace

void WarmPool::Add(double rate) { peak_ = std::max(rate, peak_ * (1 - (1s / tuning::kPeakMemory))); }

std::vector<PlannedEndpoint> WarmPool::Plan(const InferenceService& service, const Ratings& ratings,
                                            const Setting& setting) const {
  const Seconds usable = service.slo.Usable();
  const double next_burst =
      peak_ * std::lerp(tuning::kNextBurst, tuning::kNextBurstUnderPressure, setting.pressure);
  double overflow =
      std::max(next_burst - setting.capacity, std::max(peak_, setting.foreseen) - setting.lasting);
  std::vector<PlannedEndpoint> endpoints;
  bool covered = false;
  for (const Ratings::Endpoint& endpoint : ratings.endpoints) {
    // An endpoint that is in time by its profile stays listed even if its calls have been slow, so that later
    // calls can show that it has recovered.
    if (!endpoint.usable && Rate(endpoint.planned, service.slo).Needs(service.slo) > usable) continue;
    PlannedEndpoint& planned = endpoints.emplace_back(endpoint.planned);
    planned.warm = covered ? 0 : Instances(endpoint, overflow);
    // The next endpoint is kept warm too, unless this one can be counted on for the whole burst.
    if (!endpoint.usable || planned.accuracy < service.accuracy.mean.value_or(planned.accuracy)) continue;
    overflow -= endpoint.Capacity();
    covered = covered || (overflow <= 0 && endpoint.Capacity() > 0);
  }
  return endpoints;
}

}  // namespace spillway
