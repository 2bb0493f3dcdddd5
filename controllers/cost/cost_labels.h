#pragma once

#include "controllers/objects.h"
#include "lib/kube/client.h"

namespace spillway {

// Gives `pods` those of the service's labels whose names are among `names`, for tools such as OpenCost.
// Running pods are patched, since a change of their template would replace them. A label that a template sets
// is left alone.
Result<> CarryLabels(kube::Client& client, const ServiceObject& service,
                     const std::vector<std::string>& names, const Pods& pods);

}  // namespace spillway
