#include "planner/forecast/gateway_reports.h"

#include <algorithm>
#include <cmath>

#include "lib/api/minute.h"
#include "planner/tuning.h"

namespace spillway {
namespace {

// Sets `held` to `measured`, if they differ by more than the part `tolerance` of `held`.
void Follow(double& held, double measured, double tolerance) {
  if (std::abs(measured - held) > tolerance * held) held = measured;
}

}  // namespace

GatewayReports::GatewayReports(Spending spending, const std::optional<TokenMix>& tokens)
    : spending_(std::move(spending)),
      tokens_(tokens.value_or(TokenMix())),
      answers_(Traffic::OfAnswers(tokens ? tuning::kPlannedMixWeight : tuning::kDefaultMixWeight, tokens_)) {}

void GatewayReports::Recent::Add(const Traffic& traffic) {
  const double kept = 1 - (1s / memory);
  sum *= kept;
  seconds *= kept;
  sum += traffic;
  ++seconds;
}

void GatewayReports::Note(const Statistics& statistics, const Plan& plan) {
  first_minute_ = std::min(first_minute_, MinuteOf(statistics.first_second));
  for (next_second_ = std::max(next_second_, statistics.first_second); next_second_ < statistics.end();
       ++next_second_) {
    const Traffic& second = statistics.seconds[next_second_ - statistics.first_second];
    if (second.rows > 0 || second.finished > 0) last_request_ = TimePoint(Seconds(next_second_ + 1));
    minute_.Add(second);
    minutes_.Add(second);
    if (second.answers == 0) continue;
    answers_ *= 1 - std::min(second.answers / tuning::kAnswersAveraged, 1s / minutes_.memory);
    answers_ += second;
  }
  if (statistics.needs_replica) last_request_ = TimePoint(Seconds(next_second_));
  if (std::abs(statistics.rows_per_request - rows_per_request_) > tuning::kRowsTolerance &&
      statistics.rows_per_request > 0)
    rows_per_request_ = std::max(1.0, std::round(statistics.rows_per_request));
  FollowTokens();
  spending_.Merge(statistics.spending);
  latest_ = {.latency = statistics.latency,
             .per_token = statistics.per_token,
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
    Follow(held.per_token, measured->second.per_token, tuning::kSlowdownTolerance);
    for (const auto part : {&IterationParts::base, &IterationParts::compute, &IterationParts::memory})
      Follow(held.iteration.*part, measured->second.iteration.*part, tuning::kSlowdownTolerance);
    held.ceiling = measured->second.ceiling;
    held.limits = measured->second.limits;
    if (backend.IsProfiled() && backend.side != Side::kNew) {
      Renew(backend.pool,
            by_pool_[backend.pool] = {
                {.slowdown = held.slowdown, .spread = held.spread, .iteration = held.iteration}});
    }
  };
  const std::vector<Group> groups = plan.ServingGroups();
  std::ranges::for_each(groups, note);
  std::ranges::for_each(plan.endpoints, note);
  Forget(groups);
}

// The mix is rounded, since it is written to the plan.
void GatewayReports::FollowTokens() {
  const TokenMix mix = answers_.Mix();
  Follow(tokens_.input, std::round(mix.input), tuning::kTokenMixTolerance);
  Follow(tokens_.output, std::round(mix.output), tuning::kTokenMixTolerance);
  Follow(tokens_.spread, std::round(10 * mix.spread) / 10, tuning::kSpreadTolerance);
  if (std::abs(mix.cached - tokens_.cached) > tuning::kTokenMixTolerance * (1 - tokens_.cached))
    tokens_.cached = std::floor(100 * mix.cached) / 100;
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
  const auto& known = backend.IsProfiled() ? by_pool_ : corrections_;
  const auto like = known.find(backend.IsProfiled() ? backend.pool : UserGroupName(backend.variant));
  return like == known.end() ? Correction{} : Correction(like->second);
}

Observed GatewayReports::Summarize(TimePoint now) const {
  Observed observed{.latency = latest_.latency,
                    .per_token = latest_.per_token,
                    .calls_cost_last_hour = spending_.LastHour(now)};
  if (minute_.seconds > 0) {
    observed.requests_per_second = minute_.sum.finished / minute_.seconds;
    observed.input_tokens_per_second = minute_.sum.input_tokens / minute_.seconds;
    observed.output_tokens_per_second = minute_.sum.output_tokens / minute_.seconds;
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
