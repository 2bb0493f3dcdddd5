#pragma once

#include <vector>

#include "gateway/dispatch/placement.h"

namespace spillway {

// All waiting work, as a lane sees it when it chooses its next call.
struct Backlog {
  const Routes& routes;
  const Allowance& allowance;
  Placement& placement;
  TimePoint last_arrival;         // Of a request that has a deadline.
  std::vector<Ticket> next_call;  // Its members. Empty before a lane gathers, and once the call is sent.
};

}  // namespace spillway
