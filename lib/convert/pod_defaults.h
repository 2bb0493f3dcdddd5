#pragma once

#include "lib/convert/workload.h"

namespace spillway::convert {

// Fills in what KServe and Knative let a pod leave out, but a Deployment must have: the names of containers,
// the numbers of ports, and the ports and handlers of probes.
void FillPodDefaults(Workload& workload);

}  // namespace spillway::convert
