#pragma once

#include <vector>

#include "gateway/dispatch/placement.h"

namespace spillway {

// All waiting work, as a lane sees it when it chooses its next call.
struct Backlog {
  const Routes& routes;
  const Allowance& allowance;
  Placement& placement;
  TimePoint last_arrival;  // When the latest request with a deadline arrived.
  // The members of the call being gathered. Empty before a lane gathers, and once the call is sent.
  std::vector<Ticket> next_call;
};

}  // namespace spillway
