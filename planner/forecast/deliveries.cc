#include "planner/forecast/deliveries.h"

#include <algorithm>

#include "planner/tuning.h"

namespace spillway {

void Deliveries::Watch(const Catalog& catalog, const std::vector<Group>& groups, const ReadyReplicas& ready,
                       TimePoint now) {
  for (size_t index = 0; index < catalog.node_pools.size(); ++index) {
    const std::string& pool = catalog.node_pools[index];
    const Option* typical = &*std::ranges::find(catalog.options, index, &Option::pool);
    int have = 0;
    int planned = 0;
    for (const Group& group : groups) {
      if (group.pool != pool || group.retiring) continue;
      const Option* option = catalog.Find(group.name);
      if (option == nullptr) continue;
      have += ReadyIn(ready, group);
      planned += group.replicas;
      typical = option;
    }
    pools_.try_emplace(pool, Pool{.moved = now}).first->second.Watch(have, planned, *typical, now);
  }
}

void Deliveries::Pool::Watch(int now_ready, int planned, const Option& option, TimePoint now) {
  const Seconds declared = std::max<Seconds>(option.lead, 1s);
  if (now_ready > ready && !awaited.empty()) {
    // Only a typical start corrects the lead time. A replica that came much sooner found room on an existing
    // node, and one that came much later met an outage.
    const double ratio = (now - awaited.front()) / declared;
    const bool needed_a_node = now - awaited.front() > 2 * option.group.startup + tuning::kSchedulingTime;
    if (needed_a_node && ratio < tuning::kLeadsUntilFailed * delay)
      delay += (ratio - delay) * tuning::kLeadLearningRate;
    awaited.erase(awaited.begin(),
                  awaited.begin() + std::min<std::ptrdiff_t>(now_ready - ready, std::ssize(awaited)));
  }
  if (now_ready > ready) set_aside = {};
  if (now_ready > ready || awaited.empty()) moved = now;
  ready = now_ready;
  awaited.resize(planned - ready, now);

  const Seconds lead = std::max<Seconds>(declared * std::max(1.0, delay), tuning::kLeastLead);
  if (now - moved <= tuning::kLeadsUntilFailed * lead) return;
  set_aside.Fail(now, {.first = tuning::kLeadsAvoided * lead});
  moved = now;
}

Seconds Deliveries::LeadOf(const Option& option) const {
  const auto pool = pools_.find(option.group.pool);
  return option.lead * (pool == pools_.end() ? 1 : pool->second.delay);
}

bool Deliveries::IsSetAside(const std::string& pool, TimePoint now) const {
  const auto found = pools_.find(pool);
  return found != pools_.end() && found->second.set_aside.IsWaiting(now);
}

}  // namespace spillway
