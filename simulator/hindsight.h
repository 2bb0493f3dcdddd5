#pragma once

#include "simulator/tally.h"

namespace spillway::simulator {

// The cheapest schedule of nodes given the whole trace, for each service alone and with its best single
// option. Start-ups are billed, the requests that exceed the nodes' capacity in a second go to a warm
// function, and nothing queues from one second to the next. The result is therefore a yardstick, not a lower
// bound. No requests are simulated, so the summary has no latency.
Result<Summary> Hindsight(const Scenario& scenario);

}  // namespace spillway::simulator
