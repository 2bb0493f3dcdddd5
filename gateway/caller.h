#pragma once

#include "gateway/dispatch/request.h"
#include "lib/net/http_message.h"

// Reads off a request who is asking, as far as a model server could tell.

namespace spillway::gateway {

struct Identity {
  Caller caller;
  bool indivisible = false;  // As in Request.
};

// The caller has a kind only if it `needs_vouching`.
Identity Identify(const net::Request& request, bool needs_vouching);

// The same request from nobody in particular. It has made-up values for its credentials, and nothing else
// that could identify its sender.
net::Request FromNobody(const net::Request& request);

// The first 64 bits of the SHA-256 of `text`, for hashes that a client must not be able to match on purpose.
uint64_t Digest(std::string_view text);

}  // namespace spillway::gateway
