#pragma once

#include "gateway/exchange.h"
#include "gateway/routing.h"

namespace spillway::gateway {

// Decompresses and reads a request, and leaves in its headers only those for the back end. An error's code is
// the status to refuse it with.
Result<> Admit(Exchange& exchange, const Routing& routing);

// Whether a request may go without an API key: a health check, or a browser's question before its request.
bool NeedsNoKey(const net::Request& request, const Routing& routing);

// The most rows in a call that an admitted request may share.
int MaxBatchRows(const Exchange& exchange, const GatewaySettings& settings);

// Whether an admitted request's inputs are too long for even one more like them to share its call.
bool IsTooLongToMerge(const Exchange& exchange, const GatewaySettings& settings);

// What the dispatcher must know of an admitted request.
Request Describe(const Exchange& exchange, const GatewaySettings& settings);

}  // namespace spillway::gateway
