#pragma once

#include "lib/api/json.h"
#include "lib/api/resources.h"
#include "lib/api/result.h"

namespace spillway {

// What a container requests. As in any pod, a limit stands for a missing request.
Result<Resources> ContainerRequests(const Json& container);

// What the pod of this spec holds while it runs: its containers, its sidecars and its runtime's overhead.
Result<Resources> PodRequests(const Json& spec);

}  // namespace spillway
