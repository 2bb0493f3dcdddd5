#include "planner/forecast/stalls.h"

#include <algorithm>

#include "planner/tuning.h"

namespace spillway {

void Stalls::Watch(const Catalog& catalog, const Deliveries& deliveries, const std::vector<Group>& groups,
                   const ReadyReplicas& ready, TimePoint now) {
  for (const Group& group : groups) {
    if (ReadyIn(ready, group) > 0) {
      waits_.erase(group.name);
    } else if (!group.retiring) {
      waits_.try_emplace(group.name, group.variant, group.pool, now).first->second.planned = now;
    }
  }
  for (auto entry = waits_.begin(); entry != waits_.end();) {
    Wait& wait = entry->second;
    // Null after an edit, which may have mended the stall.
    const Option* option = catalog.Find(entry->first);
    const Seconds lead = option == nullptr ? 0s : std::max(deliveries.LeadOf(*option), tuning::kLeastLead);
    wait.stalled = wait.planned - wait.since > tuning::kLeadsUntilFailed * lead;
    Backoff avoided;  // The time of avoidance runs from when the group was last planned.
    avoided.Fail(wait.planned, {.first = wait.stalled ? tuning::kLeadsAvoided * lead : 0s});
    entry = option == nullptr || now > avoided.until() ? waits_.erase(entry) : std::next(entry);
  }
}

bool Stalls::IsStalled(const Group& group, const ReadyReplicas& ready) const {
  const bool variant_stalled = std::ranges::any_of(waits_, [&](const auto& entry) {
    return entry.second.stalled && entry.second.variant == group.variant && entry.second.pool == group.pool;
  });
  return variant_stalled && (!ready.contains(group.name) || ready.at(group.name) == 0);
}

}  // namespace spillway
