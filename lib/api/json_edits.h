#pragma once

#include "lib/api/json.h"

namespace spillway {

// Merges `top` into part of a pod, as Kubernetes would. Mappings merge, as do list items of the same mount
// path, container port or name. Anything else is replaced.
void Overlay(Json& base, const Json& top);

// `value` without the fields that are null, which the cluster treats as absent.
Json WithoutNulls(Json value);

}  // namespace spillway
