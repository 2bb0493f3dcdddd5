#pragma once

#include "gateway/exchange.h"
#include "gateway/routing.h"
#include "lib/net/http_server.h"

namespace spillway::gateway {

// Decompresses and parses a request, and removes the headers that are not for the back end. On failure, the
// error's code is the HTTP status to refuse the request with.
Result<> Admit(Exchange& exchange, const Routing& routing);

// Makes an admitted request fit to be admitted again, here or elsewhere. `headers` are those that it came
// with.
void Unadmit(Exchange& exchange, net::Headers headers);

// Whether a request may go without an API key: a health check, or a CORS preflight.
bool NeedsNoKey(const net::Request& request, const Routing& routing);

// Whether a request is one that any gateway answers from what it knows, for as long as its client listens.
bool WatchesHealth(const net::Request& request);

// What the server must wait for before it hands over a call to a gRPC `method`.
net::Awaited AwaitedFor(std::string_view method);

// The most rows in a call that an admitted request may share.
int MaxBatchRows(const Exchange& exchange, const GatewaySettings& settings);

// Whether an admitted request's inputs are too long for even one more like them to share its call.
bool IsTooLongToMerge(const Exchange& exchange, const GatewaySettings& settings);

// What the dispatcher must know of an admitted request.
Request Describe(const Exchange& exchange, const Routing& routing);

// Fails for a request that would wait in vain, since no back end that the service could have may take it.
Result<> CheckServable(const Request& request, const Routing& routing);

}  // namespace spillway::gateway
