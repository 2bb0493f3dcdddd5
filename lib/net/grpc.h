#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "lib/api/result.h"
#include "lib/net/http_message.h"

// gRPC's statuses and deadlines, in HTTP's terms.

namespace spillway::net {

inline constexpr std::string_view kGrpcContentType = "application/grpc";
inline constexpr std::string_view kGrpcTimeoutHeader = "grpc-timeout";

bool IsGrpcContentType(std::string_view type);

// A call and a successful answer, whose bodies are framed already.
Request GrpcRequest(std::string_view method, std::string body);
Response GrpcAnswer(std::string body);

// The trailers that end a call well, or with `error`, whose code is an HTTP status.
Headers GrpcSuccess();
Headers GrpcTrailers(const Error& error);
// The HTTP status that means what `trailers` say, and their message. Nullopt if they have no status.
std::optional<int> StatusIn(const Headers& trailers);
std::string MessageIn(const Headers& trailers);

// The error that an answer which is not gRPC's stands for.
Error AsError(const Response& response);

std::optional<Seconds> ReadGrpcTimeout(std::string_view text);
// Rounds up, so that a server never gives up before its client does.
std::string WriteGrpcTimeout(Seconds timeout);

}  // namespace spillway::net
