#include "planner/rollout/access.h"

#include <algorithm>

namespace spillway {
namespace {

// The most open kinds in a plan. A service has few paths, unless they hold ids. Gateways remember further
// kinds for themselves.
constexpr size_t kMaxKinds = 32;

}  // namespace

void CarryOpenKinds(Plan& next, const Plan& before, const AccessReport& report, const ReadyReplicas& ready) {
  next.open = before.open;
  const bool can_ask = std::ranges::any_of(next.ServingGroups(),
                                           [&](const Group& group) { return ReadyIn(ready, group) > 0; });
  if (!next.open && (before.reason.empty() || can_ask)) next.open.emplace();
  if (!next.open) return;

  OpenKinds& open = *next.open;
  if (report.revision == next.revision) {
    if (open.revision != next.revision) open = {.revision = next.revision};
    for (const uint64_t kind : report.opened) {
      if (open.kinds.size() < kMaxKinds) open.kinds.insert(kind);
    }
  }
  for (const uint64_t kind : report.closed) open.kinds.erase(kind);
}

}  // namespace spillway
