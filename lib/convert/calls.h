#pragma once

#include "lib/convert/workload.h"

namespace spillway::convert {

// Settles the protocol, the model's name and the adapters of `workload`. The user's flags come first, then
// the server's command line, and then what the original's kind implies. Where none of them tells, a note
// names the flag.
Result<> SettleCalls(Workload& workload, const Neighbours& neighbours, const Options& options,
                     Original& original);

}  // namespace spillway::convert
