#include "planner/forecast/gateway_reports.h"

#include <algorithm>
#include <cmath>

namespace spillway {
namespace {

constexpr int64_t kSecondsRemembered = 900;
constexpr int64_t kMostSecondsRemembered = 32 * kSecondsRemembered;

// Measurements wander. Following only real moves keeps the plan still under a steady load.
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
  if (statistics.bytes_per_row > 0) Follow(bytes_per_row_, statistics.bytes_per_row, 0.1);
  Follow(mergeable_, statistics.mergeable, 0.05);

  const auto note = [&](const Backend& backend) {
    const auto measured = statistics.corrections.find(backend.name);
    if (measured == statistics.corrections.end()) return;
    Learnt& held = corrections_[backend.name];
    Renew(backend.name, held);
    Follow(held.slowdown, measured->second.slowdown, 0.05);
    Follow(held.spread, measured->second.spread, 0.2);
    held.ceiling = measured->second.ceiling;
    if (!backend.batches.empty())
      Renew(backend.pool, by_pool_[backend.pool] = {{.slowdown = held.slowdown, .spread = held.spread}});
  };
  std::ranges::for_each(plan.groups, note);
  std::ranges::for_each(plan.endpoints, note);
  Forget(plan);
}

void GatewayReports::SettleAccounts(const std::optional<std::set<std::string>>& pods, TimePoint now) {
  if (pods) spending_.CloseAllBut(*pods, now);
  spending_.Expire(now);
}

Trouble GatewayReports::TroubleOf(const Backend& backend) const {
  const auto found = latest_.troubles.find(backend.name);
  return found == latest_.troubles.end() ? Trouble() : found->second;
}

// Each trial costs a node, so one that is soon dropped again waits twice as long for the next.
void GatewayReports::Renew(const std::string& key, Learnt& learnt) const {
  const auto trial = on_trial_.find(key);
  learnt.second = next_second_;
  learnt.memory = trial == on_trial_.end() ? kSecondsRemembered
                                           : std::min(2 * trial->second.memory, kMostSecondsRemembered);
}

// What was dropped for being slow gets no calls that could clear it, so in time it is given another chance.
void GatewayReports::Forget(const Plan& plan) {
  std::erase_if(on_trial_,
                [&](const auto& entry) { return next_second_ - entry.second.second > kSecondsRemembered; });
  const auto put_on_trial = [&](const auto& entry) {
    const auto& [key, learnt] = entry;
    if (next_second_ - learnt.second <= learnt.memory || plan.FindGroup(key) != nullptr) return false;
    on_trial_[key] = {{}, next_second_, learnt.memory};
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
