#pragma once

#include "lib/api/json.h"
#include "lib/api/resources.h"
#include "lib/api/result.h"

namespace spillway {

// What a container requests. As in any pod, a limit stands for a missing request.
Result<Resources> ContainerRequests(const Json& container);

// The parts from which Kubernetes works out what a pod requests.
struct PodParts {
  Resources running;   // Its containers and sidecars together.
  Resources starting;  // The most that an init container needs, with the sidecars that start before it.
  Resources stated;    // What the pod's own `resources` gives, in place of both.
  Resources overhead;  // Its runtime's, on top.

  [[nodiscard]] Resources Total() const;
};
Result<PodParts> PartsOfPod(const Json& spec);

// What the scheduler reserves for the pod of this spec.
Result<Resources> PodRequests(const Json& spec);

}  // namespace spillway
