#pragma once

// Who sizes a KServe predictor, and within what bounds.

#include <cstdint>

#include "lib/convert/workload.h"

namespace spillway::convert {

// KServe's deployment modes. Only under Standard are the pods those of a plain Deployment.
enum class KServeMode : uint8_t { kStandard, kKnative, kModelMesh };

// The mode that the object names, or else the one that its settings show.
KServeMode TakeMode(Original& original);

// Gives `workload` the predictor's bounds. Call before the object's annotations are taken.
void TakeLimits(Original& original, KServeMode mode, const Neighbours& neighbours, Workload& workload);

}  // namespace spillway::convert
