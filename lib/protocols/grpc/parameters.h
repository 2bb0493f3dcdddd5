#pragma once

#include "lib/api/json.h"
#include "lib/api/result.h"

// Open Inference's parameters, as a map of InferParameter and as a JSON object.

namespace spillway::protocols {

// Adds one entry of such a map to `parameters`. Returns false if JSON cannot hold it.
bool ReadParameter(std::string_view entry, Json& parameters);

// Appends `parameters` as the map `field`, without those that choose REST's binary form. gRPC has no lists or
// objects. In a reply those become their JSON text, and in a request they are an error.
Result<> AppendParameters(std::string& message, uint32_t field, const Json& parameters, bool is_reply);

}  // namespace spillway::protocols
