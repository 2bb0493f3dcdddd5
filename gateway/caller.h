#pragma once

#include "gateway/dispatch/request.h"
#include "lib/net/http_message.h"

// Who sent a request, as far as a model server could tell from its target and headers.

namespace spillway::gateway {

struct Identity {
  Caller caller;
  bool indivisible = false;  // See Request::indivisible.
};

// Returns the identity of the sender of `request`. Caller::kind is set only if `needs_vouching` is true.
// `route`, if given, stands for its method and path.
Identity Identify(const net::Request& request, bool needs_vouching, std::string_view route = "");

// Returns an anonymous copy of `request`, with made-up values for its credentials and nothing else that could
// identify its sender.
net::Request FromNobody(const net::Request& request);

// The first 64 bits of the SHA-256 of `text`, for hashes that a client must not be able to match on purpose.
uint64_t Digest(std::string_view text);

}  // namespace spillway::gateway
