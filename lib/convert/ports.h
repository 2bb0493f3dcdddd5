#pragma once

#include "lib/convert/workload.h"

namespace spillway::convert {

// Finds the container and the ports at which a Deployment's pod serves its model, and carries over the ports
// of its Services.
Result<> ReadPorts(Original& original, const Neighbours& neighbours, const Options& options,
                   Workload& workload);

}  // namespace spillway::convert
