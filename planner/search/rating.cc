#include "planner/search/rating.h"

#include <algorithm>

namespace spillway {

Rating Rate(const Backend& backend, Seconds usable, const Correction& correction, Seconds delay,
            double mergeable) {
  const PerformanceModel model{.correction = correction, .network_delay = delay};
  const auto rate = [&](const BatchLatency& batch) {
    const auto [mean, p99] = model.Corrected(CallTime::Of(batch));
    return Rating{.batch_size = batch.size,
                  .capacity = backend.concurrency * batch.size / mean.count(),
                  .batch_time = mean,
                  .p99 = p99};
  };
  const Rating alone = rate(LatencyAt(backend.batches, 1));
  Rating best = alone;
  for (const BatchLatency& batch : backend.batches) {
    if (batch.size == 1 || batch.size > backend.batch_size) continue;
    const Rating rating = rate(batch);
    if (2 * rating.p99 <= usable && rating.capacity > best.capacity) best = rating;
  }
  best.capacity = 1 / ((mergeable / best.capacity) + ((1 - mergeable) / alone.capacity));
  return best;
}

}  // namespace spillway
