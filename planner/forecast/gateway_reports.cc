#include "planner/forecast/gateway_reports.h"

#include <algorithm>
#include <cmath>

#include "planner/tuning.h"

namespace spillway {
namespace {

// Sets `held` to `measured`, if they differ by more than the part `tolerance` of `held`.
void Follow(double& held, double measured, double tolerance) {
  if (std::abs(measured - held) > tolerance * held) held = measured;
}

}  // namespace

void GatewayReports::Recent::Add(const Traffic& traffic) {
  const double kept = 1 - (1s / memory);
  sum *= kept;
  seconds *= kept;
  sum += traffic;
  ++seconds;
}

void GatewayReports::Note(const Statistics& statistics, const Plan& plan) {
  for (next_second_ = std::max(next_second_, statistics.first_second); next_second_ < statistics.end();
       ++next_second_) {
    const Traffic& second = statistics.seconds[next_second_ - statistics.first_second];
    minute_.Add(second);
    minutes_.Add(second);
  }
  spending_.Merge(statistics.spending);
  latest_ = {.latency = statistics.latency,
             .at_cost_limit = statistics.at_cost_limit,
             .needs_replica = statistics.needs_replica,
             .keys_unreadable = statistics.keys_unreadable,
             .access = statistics.access,
             .troubles = statistics.troubles,
             .ejected = statistics.ejected};
  if (statistics.bytes_per_row > 0)
    Follow(bytes_per_row_, statistics.bytes_per_row, tuning::kRowSizeTolerance);
  Follow(mergeable_, statistics.mergeable, tuning::kMergeableTolerance);

  const auto note = [&](const Backend& backend) {
    const auto measured = statistics.corrections.find(backend.name);
    if (measured == statistics.corrections.end()) return;
    Learnt& held = corrections_[backend.name];
    Renew(backend.name, held);
    Follow(held.slowdown, measured->second.slowdown, tuning::kSlowdownTolerance);
    Follow(held.spread, measured->second.spread, tuning::kSpreadTolerance);
    held.ceiling = measured->second.ceiling;
    if (!backend.batches.empty())
      Renew(backend.pool, by_pool_[backend.pool] = {{.slowdown = held.slowdown, .spread = held.spread}});
  };
  const std::vector<Group> groups = plan.ServingGroups();
  std::ranges::for_each(groups, note);
  std::ranges::for_each(plan.endpoints, note);
  Forget(groups);
}

void GatewayReports::SettleAccounts(const std::optional<std::set<std::string>>& pods, TimePoint now) {
  if (pods) spending_.CloseAllBut(*pods, now);
  spending_.Expire(now);
}

Trouble GatewayReports::TroubleOf(const Backend& backend) const {
  const auto found = latest_.troubles.find(backend.name);
  return found == latest_.troubles.end() ? Trouble() : found->second;
}

// A back end that is measured again soon after it was given another chance is remembered for longer.
void GatewayReports::Renew(const std::string& key, Learnt& learnt) const {
  const auto trial = on_trial_.find(key);
  learnt.remembered = trial == on_trial_.end() ? Backoff() : trial->second.before;
  learnt.remembered.Fail(TimePoint(Seconds(next_second_)), tuning::kSlowShapeRetry);
}

// Drops the corrections that have expired. A back end that was dropped for being slow gets no calls that
// could clear it, so in time it is given another chance.
void GatewayReports::Forget(const std::vector<Group>& serving) {
  const TimePoint now{Seconds(next_second_)};
  std::erase_if(on_trial_,
                [&](const auto& entry) { return now - entry.second.since > tuning::kSlowShapeRetry.first; });
  const auto put_on_trial = [&](const auto& entry) {
    const auto& [key, learnt] = entry;
    if (now <= learnt.remembered.until() || std::ranges::count(serving, key, &Group::name) > 0) return false;
    on_trial_[key] = {.since = now, .before = learnt.remembered};
    return true;
  };
  std::erase_if(corrections_, put_on_trial);
  std::erase_if(by_pool_, put_on_trial);
}

Correction GatewayReports::CorrectionOf(const Backend& backend) const {
  if (const auto own = corrections_.find(backend.name); own != corrections_.end()) return own->second;
  const auto& known = backend.batches.empty() ? corrections_ : by_pool_;
  const auto like = known.find(backend.batches.empty() ? UserGroupName(backend.variant) : backend.pool);
  return like == known.end() ? Correction{} : Correction(like->second);
}

double GatewayReports::rows_per_request() const {
  return minutes_.sum.finished < 1 ? 1 : std::max(1.0, std::round(minutes_.sum.rows / minutes_.sum.finished));
}

Observed GatewayReports::Summarize(TimePoint now) const {
  Observed observed{.latency = latest_.latency, .calls_cost_last_hour = spending_.LastHour(now)};
  if (minute_.seconds > 0) {
    observed.requests_per_second = minute_.sum.finished / minute_.seconds;
    observed.calls_cost_per_hour = minute_.sum.cost / minute_.seconds * kSecondsPerHour;
  }
  if (minute_.sum.finished >= 0.1) observed.spilled = minute_.sum.spilled / minute_.sum.finished;
  if (const Traffic& sum = minutes_.sum; sum.finished >= 0.1) {
    observed.in_time = 1 - (sum.missed / sum.finished);
    observed.errors = sum.errors / sum.finished;
    observed.rejected = sum.rejected / sum.finished;
  }
  return observed;
}

}  // namespace spillway
