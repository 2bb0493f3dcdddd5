#pragma once

#include <string>
#include <vector>

#include "lib/net/http_message.h"
#include "lib/protocols/protocol.h"

// Samples and answers are written as Open Inference's JSON, also where the server speaks gRPC.

namespace spillway {

// Makes `request`, whose body is gRPC's already, a gRPC call.
void SendByGrpc(net::Request& request);

// The body of a ModelInfer for a `sample` that is posted to `path` over REST.
Result<std::string> AsGrpcSample(std::string_view sample, std::string_view path, std::string_view model);

// What an answer says: its body, as JSON if it is gRPC's, or else the message of its gRPC error.
std::string TextOf(const net::Response& response);

}  // namespace spillway
