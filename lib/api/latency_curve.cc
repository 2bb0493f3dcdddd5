#include "lib/api/latency_curve.h"

#include <algorithm>
#include <cmath>

namespace spillway {

Seconds BatchLatency::Mean() const { return p50 * std::exp(Sigma() * Sigma() / 2); }

double BatchLatency::Sigma() const {
  constexpr double kNormalP99 = 2.326348;
  return std::log(p99 / p50) / kNormalP99;
}

BatchLatency LatencyAt(const LatencyCurve& curve, int rows) {
  if (curve.empty()) return LatencyAt({kUnprofiled}, rows);
  const auto above = std::ranges::lower_bound(curve, rows, {}, &BatchLatency::size);
  if (above == curve.begin()) return {.size = rows, .p50 = above->p50, .p99 = above->p99};
  const BatchLatency& below = *(above - 1);
  if (above == curve.end()) {
    const double ratio = static_cast<double>(rows) / below.size;
    return {.size = rows, .p50 = below.p50 * ratio, .p99 = below.p99 * ratio};
  }
  const double part = static_cast<double>(rows - below.size) / (above->size - below.size);
  return {.size = rows,
          .p50 = below.p50 + (above->p50 - below.p50) * part,
          .p99 = below.p99 + (above->p99 - below.p99) * part};
}

}  // namespace spillway
