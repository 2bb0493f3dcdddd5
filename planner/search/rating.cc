#include "planner/search/rating.h"

#include <algorithm>

namespace spillway {

Rating Rate(const Backend& backend, Seconds usable, const Correction& correction, Seconds delay,
            double mergeable) {
  const auto rate = [&](const BatchLatency& batch) {
    const Seconds mean = batch.Mean();
    const Seconds batch_time = delay + (mean * correction.slowdown);
    return Rating{.batch_size = batch.size,
                  .capacity = backend.concurrency * batch.size / batch_time.count(),
                  .batch_time = batch_time,
                  .p99 = delay + (std::max(batch.p99, mean * correction.spread) * correction.slowdown)};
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
