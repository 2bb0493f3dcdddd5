#include "gateway/dispatch/api_lane.h"

#include <algorithm>
#include <cassert>

#include "gateway/dispatch/backlog.h"
#include "gateway/dispatch/tuning.h"

namespace spillway {
namespace {

LatencyCurve CurveOf(const ApiSpeed::Percentiles& times) { return {{.p50 = times.p50, .p99 = times.p99}}; }

}  // namespace

void ApiLane::Update(const PlannedEndpoint& endpoint) {
  endpoint_ = endpoint;
  SetTerms({.prepaid = false,
            .outside = true,
            .sees_credentials = endpoint.auth.forward_credentials,
            .is_foreign = true,
            .max_call_bytes = endpoint.max_payload_bytes});
  const ApiSpeed speed = endpoint.api_speed.value_or(routes_.slo.UnprofiledApi());
  first_token_.SetProfile(CurveOf(speed.first_token), 1, 0s);
  per_token_.SetProfile(CurveOf(speed.per_token), 1, 0s);
}

bool ApiLane::Suits(const Ticket& ticket, TimePoint /*now*/) const {
  const Work* work = ticket.work.get();
  return work != nullptr && (work->adapter.empty() || endpoint_.adapters.contains(work->adapter)) &&
         (work->home.empty() || work->home == endpoint_.name);
}

int ApiLane::MostAtOnce() const {
  return is_on_trial_ ? std::min(endpoint_.max_instances, 1) : endpoint_.max_instances;
}

double ApiLane::ExpectedTokens(const Work& work) const {
  return work.input + (work.choices * lengths_.OutputOf(work));
}

bool ApiLane::HasRoom(const Work& work, double share, TimePoint now) const {
  const ApiTerms& limits = endpoint_.api.value();
  return now >= rest_until_ && busy_ < MostAtOnce() &&
         minute_.requests + 1 <= std::ceil(share * std::floor(limits.requests_per_minute)) &&
         minute_.tokens + ExpectedTokens(work) <=
             (minute_.requests == 0 ? 1 : share) * limits.tokens_per_minute;
}

TimePoint ApiLane::Forecast(const Ticket& ticket, double /*ahead*/, TimePoint now) const {
  const bool is_open = Suits(ticket, now) && HasRoom(*ticket.work, 1, now);
  return is_open && per_token_.Mean(1) <= routes_.slo.per_token ? now + first_token_.P99(1) : kNever;
}

double ApiLane::Quote(const Ticket& ticket, TimePoint now) const {
  if (Forecast(ticket, 0, now) == kNever) return kUnlimited;
  const Work& work = *ticket.work;
  return endpoint_.api.value().prices.Of(work.input, 0, work.choices * lengths_.OutputOf(work));
}

bool ApiLane::GatherForIdle(Backlog& backlog, TimePoint now) {
  const auto takes = [&](Queue& from, size_t position, double share) {
    const Ticket& ticket = from[position];
    if (!Suits(ticket, now) || !HasRoom(*ticket.work, share, now) ||
        !backlog.allowance.Permits(*this, ticket))
      return false;
    backlog.next_call.push_back(from.Take(position));
    return true;
  };
  while (!queue.empty()) {
    if (takes(queue, 0, 1)) return true;
    backlog.placement.unplaced.Push(queue.Take(0));
  }
  Queue& late = backlog.placement.late;
  if (now < rest_until_ || idle() == 0) return false;
  // The newest may still be in time, if the API is quicker than its p99.
  if (!late.empty() && now + first_token_.Mean(1) <= late[late.size() - 1].deadline &&
      takes(late, late.size() - 1, 1))
    return true;
  for (size_t position = 0; position < std::min(late.size(), tuning::kMaxPassedOver); ++position) {
    if (takes(late, position, tuning::kRoomForLate)) return true;
  }
  return false;
}

Lane::Lease ApiLane::Admit(int rows, const Ticket* first, TimePoint now) {
  assert(first != nullptr && first->work);
  ++busy_;
  last_used_ = now;
  const double tokens = ExpectedTokens(*first->work);
  Count(now, {.requests = 1, .tokens = tokens});
  return {.started = now,
          .due = now + first_token_.Mean(1),
          .rows = rows,
          .retry = first->failures > 0,
          .work = first->work,
          .counted_tokens = tokens};
}

// An answer that is not streamed shows no progress, however well it is going.
bool ApiLane::KeepsWaiting(const Lease& lease, Overdue overdue, TimePoint now) {
  const bool may_be_silent = !lease.work->streams || !overdue.could_move;
  return overdue.is_awaited &&
         (overdue.is_alive || (may_be_silent && now - lease.started < tuning::kLongestSilence));
}

// An API's speed is its provider's, and says nothing of a revision.
std::optional<double> ApiLane::Release(const Lease& lease, Outcome outcome, const Usage& usage,
                                       TimePoint now) {
  Learn(lease, outcome, usage, now);
  return std::nullopt;
}

void ApiLane::Learn(const Lease& lease, Outcome outcome, const Usage& usage, TimePoint now) {
  --busy_;
  NoteOutcome(lease, outcome);
  // A provider counts an answer's tokens as late as its end, so they stay in the minute from then.
  if (outcome == Outcome::kThrottled || outcome == Outcome::kUnreached) {
    Count(lease.started, {.requests = -1, .tokens = -lease.counted_tokens});
  } else if (usage.is_counted) {
    const double more = usage.tokens.input + usage.tokens.output - lease.counted_tokens;
    Count(more > 0 ? now : lease.started, {.tokens = more});
  }

  if (outcome == Outcome::kThrottled) {
    throttled_at_ = minute_.requests;
    last_throttled_ = now;
    return Rest(usage, now);
  }
  if (IsFailure(outcome)) {
    if (!lease.retry && ++failures_in_a_row_ >= tuning::kFailuresToRest) Rest(usage, now);
    return;
  }
  if (lease.started >= rest_until_) Recover();
  throttled_at_ = std::max(throttled_at_, minute_.requests);
  const int later_tokens = (usage.tokens.output / lease.work->choices) - 1;
  if (outcome != Outcome::kAnswered || !usage.is_counted || later_tokens < tuning::kFewestTokensTimed) return;
  const TimePoint first_token = std::min(lease.first_token == kNever ? lease.due : lease.first_token, now);
  per_token_.Learn(1, now - ((now - first_token) / later_tokens), now);
}

void ApiLane::NoteFirstToken(const Lease& lease) {
  first_token_.Learn(1, lease.started, lease.first_token);
  if (lease.started >= rest_until_) Recover();
}

void ApiLane::Rest(const Usage& usage, TimePoint now) {
  rest_.FailOnce(now, tuning::kRest);
  const TimePoint asked = now + std::min(usage.retry_after, tuning::kLongestRetryAfter);
  rest_until_ = std::max({rest_until_, rest_.until(), asked});
  is_on_trial_ = rest_.failures() >= tuning::kFailuresToRest || failures_in_a_row_ >= tuning::kFailuresToRest;
  Refresh(now);
}

void ApiLane::Recover() {
  rest_.Succeed();
  failures_in_a_row_ = 0;
  is_on_trial_ = false;
}

double ApiLane::MostForTokens(const Work* work, Seconds duration) const {
  const double output = duration / per_token_.Mean(1) * tuning::kFastestApi;
  const TokenPrices& prices = endpoint_.api.value().prices;
  if (work == nullptr) return prices.Of(lengths_.usual_input(), 0, output);
  return prices.Of(work->input, 0, work->choices * std::min<double>(work->output_limit, output));
}

// A provider bills what it has done of an answer that was cut, though it does not say how much that was.
double ApiLane::PriceOfTokens(const Lease& lease, Outcome outcome, const Usage& usage, TimePoint now) const {
  const TokenPrices& prices = endpoint_.api.value().prices;
  if (usage.is_counted || usage.tokens.input == 0) return prices.Of(usage.tokens);
  const Work& work = *lease.work;
  const double by_time = std::clamp<double>((now - lease.due) / per_token_.Mean(1), 0, work.output_limit);
  const double unseen = outcome == Outcome::kAnswered ? 0 : work.choices * by_time;
  return prices.Of(usage.tokens.input, 0, std::max<double>(usage.tokens.output, unseen));
}

void ApiLane::Count(TimePoint time, Use use) {
  const auto size = std::ssize(seconds_);
  for (second_ = std::max(second_, SecondOf(time) - size); second_ < SecondOf(time);) {
    const Use gone = std::exchange(seconds_[++second_ % size], {});
    minute_ = {.requests = minute_.requests - gone.requests, .tokens = minute_.tokens - gone.tokens};
  }
  if (SecondOf(time) <= second_ - size) return;
  for (Use* sum : {&seconds_[SecondOf(time) % size], &minute_})
    *sum = {.requests = sum->requests + use.requests, .tokens = sum->tokens + use.tokens};
}

void ApiLane::DoChores(const Objective& slo, TimePoint now) {
  Refresh(now);
  Count(now, {});
  if (now - last_used_ <= tuning::kUnusedFor) return;
  if (first_token_.P99(1) > tuning::kWellInTime * slo.Usable()) first_token_.Forgive();
  if (per_token_.Mean(1) > tuning::kWellInTime * slo.UsablePerToken()) per_token_.Forgive();
}

void ApiLane::Report(Statistics& statistics, TimePoint now) const {
  Lane::Report(statistics, now);
  const bool is_throttled = now - last_throttled_ < tuning::kThrottleRemembered;
  if (!first_token_.has_learnt() && !per_token_.has_learnt() && !is_throttled && !is_on_trial_) return;
  Correction& correction = statistics.corrections[endpoint_.name] = first_token_.correction();
  correction.per_token = per_token_.correction().slowdown;
  // The planner counts requests in flight, of which a rate has as many as begin during one.
  const Seconds each = first_token_.Mean(1) + (lengths_.usual_output() * per_token_.Mean(1));
  if (is_throttled) correction.ceiling = static_cast<int>(std::ceil(throttled_at_ * (each / 1min)));
  if (is_on_trial_ && (failures_in_a_row_ >= tuning::kFailuresToRest || minute_.requests < 1))
    correction.ceiling = 0;
}

}  // namespace spillway
