#include "gateway/dispatch/callers.h"

#include <algorithm>

namespace spillway {
namespace {

// How long an accepted caller is trusted. A revoked key may still spill for this long, if none of its
// requests meets a replica meanwhile.
constexpr Seconds kCallerTrusted = 1min;
// How long an open kind is trusted. The plan keeps it for longer, so this matters only while the
// operator is away.
constexpr Seconds kKindTrusted = 10min;
// A server that both accepts and refuses what looks the same judges by the body, so a refusal outlasts any
// acceptance that follows it.
constexpr Seconds kRefusalRemembered = 10min;
constexpr Seconds kBetweenTrials = 1min;
// How long a replica is wanted after a caller found none, or after a new revision: time for a node to start
// and for a request to come to a quiet service.
constexpr Seconds kWaitForCaller = 1h;
// How long a replica is wanted after a caller that only a replica could vouch for, who may be back
// the next day.
constexpr Seconds kWaitForReturn = 24h;
// Callers choose the keys, so the records are bounded. Losing them only keeps requests on nodes for a moment.
constexpr size_t kMaxRecords = 20'000;
constexpr size_t kMaxReported = 64;

}  // namespace

void Callers::Advance(TimePoint now) {
  now_ = now;
  const Plan& plan = routes_.plan;
  // Time may pass before the first plan comes.
  if (planned_revision_.value_or("").empty()) revision_ = plan.open ? plan.open->revision : "";
  if (std::exchange(planned_revision_, plan.revision) != plan.revision) planned_at_ = now;
  // What earlier replicas showed stands until one that replaces them can be asked.
  if (revision_ == plan.revision || !HasReplica()) return;
  revision_ = plan.revision;
  kinds_.clear();
  callers_.clear();
}

void Callers::Arrived(const Caller& caller) {
  if (HasReplica() || (IsOpen(caller.kind) && revision_ == routes_.plan.revision)) return;
  TimePoint& wanted_until = RecordOf(kinds_, caller.kind).wanted_until;
  wanted_until = std::max(wanted_until, now_ + kWaitForCaller);
}

void Callers::NoteVerdict(const Caller& caller, std::string_view group, bool accepted) {
  const Group* judge = routes_.plan.FindGroup(group);
  if (caller.kind == 0 || judge == nullptr || judge->side == Side::kNew || (judge->retiring && HasReplica()))
    return;
  Record& kind = RecordOf(kinds_, caller.kind);
  if (!accepted) {
    kind.refused_until = now_ + kRefusalRemembered;
    if (!caller.anonymous) RecordOf(callers_, caller.exact).refused_until = kind.refused_until;
    return;
  }
  kind.wanted_until = now_ + kWaitForReturn;
  if (caller.anonymous) {
    kind.accepted_until = now_ + kKindTrusted;
  } else if (!IsOpen(caller.kind)) {
    RecordOf(callers_, caller.exact).accepted_until = now_ + kCallerTrusted;
  }
}

bool Callers::Vouches(const Caller& caller) const {
  if (caller.kind == 0 || IsOpen(caller.kind)) return true;
  // A plan that has no `open` comes from an operator version that lets everything spill. Until a replica
  // can be asked, requests go on spilling, or an upgrade would stop a service that has no replicas.
  if (!routes_.plan.open && !HasReplica()) {
    const auto kind = kinds_.find(caller.kind);
    if (kind == kinds_.end() || kind->second.refused_until == TimePoint()) return true;
  }
  const auto known = callers_.find(caller.exact);
  return known != callers_.end() && now_ < known->second.accepted_until &&
         now_ >= known->second.refused_until;
}

bool Callers::TakeTrial(const Caller& caller) {
  if (caller.kind == 0 || caller.anonymous || IsOpen(caller.kind)) return false;
  Record& kind = RecordOf(kinds_, caller.kind);
  if (now_ < std::max(kind.next_trial, kind.refused_until)) return false;
  kind.next_trial = now_ + kBetweenTrials;
  return true;
}

bool Callers::NeedsReplica() const {
  if (!routes_.asks_replicas) return false;
  const std::optional<OpenKinds>& open = routes_.plan.open;
  const bool is_known = open && open->revision == routes_.plan.revision && !open->kinds.empty();
  if (!is_known && now_ < planned_at_ + kWaitForCaller) return true;
  return std::ranges::any_of(kinds_, [&](const auto& entry) {
    return now_ < entry.second.wanted_until && (!IsOpen(entry.first) || revision_ != routes_.plan.revision);
  });
}

AccessReport Callers::Report() const {
  AccessReport report{.revision = revision_};
  const std::optional<OpenKinds>& open = routes_.plan.open;
  for (const auto& [kind, record] : kinds_) {
    if (now_ < record.refused_until) {
      if (open && open->kinds.contains(kind)) report.closed.insert(kind);
    } else if (now_ < record.accepted_until && report.opened.size() < kMaxReported) {
      report.opened.insert(kind);
    }
  }
  return report;
}

bool Callers::IsOpen(uint64_t kind) const {
  if (const auto known = kinds_.find(kind); known != kinds_.end()) {
    if (now_ < known->second.refused_until) return false;
    if (now_ < known->second.accepted_until) return true;
  }
  const std::optional<OpenKinds>& open = routes_.plan.open;
  return open && open->revision == revision_ && open->kinds.contains(kind);
}

// Whether a replica of the plan's own revision is Ready.
bool Callers::HasReplica() const {
  return std::ranges::any_of(routes_.plan.groups,
                             [&](const Group& group) { return !group.IsExtra() && routes_.Serves(group); });
}

Callers::Record& Callers::RecordOf(Records& records, uint64_t key) {
  if (records.size() >= kMaxRecords && !records.contains(key)) {
    // The refusals that overrule the plan must stay.
    const std::optional<OpenKinds>& open = routes_.plan.open;
    std::erase_if(records, [&](const auto& entry) { return !open || !open->kinds.contains(entry.first); });
  }
  return records[key];
}

}  // namespace spillway
