#include "gateway/dispatch/dispatcher.h"

#include <algorithm>
#include <cassert>
#include <utility>

#include "gateway/dispatch/tuning.h"

namespace spillway {

void Dispatcher::SetRoutes(Routes routes, TimePoint now) {
  now_ = now;
  routes_ = std::move(routes);
  largest_batch_ = 1;
  for (const Group& group : routes_.plan.groups) largest_batch_ = std::max(largest_batch_, group.batch_size);
  meter_.SetObjective(routes_.slo);
  lengths_.Expect(routes_.plan.tokens.value_or(TokenMix()));
  spend_.Hear(routes_.spending);
  split_.Update();
  allowance_.Update();
  placement_.Update(now);
  DoChores();
  Pump();
}

void Dispatcher::Submit(const Request& request, TimePoint now) {
  Tick(now);
  Ticket ticket(request, request.arrived + routes_.slo.Usable());
  // Without nodes there is no replica to keep a sequence on.
  if (!routes_.has_nodes) ticket.sequence = 0;
  split_.Assign(ticket);
  retries_.NoteRequest();
  if (!request.bulk) {
    const bool is_bound = allowance_.IsBoundToNodes(ticket);
    if (request.caller.kind != 0) callers_.Arrived(request.caller);
    if (is_bound && callers_.Vouches(request.caller)) replica_wanted_until_ = now + tuning::kReplicaWantedFor;
    ticket.counted_rows = meter_.Arrived(request, largest_batch_, is_bound);
    backlog_.last_arrival = now;
    row_bytes_ = request.bytes / std::max(request.rows, 1);
  }
  Enqueue(ticket);
  Pump();
}

double Dispatcher::Complete(CallId call, Outcome outcome, TimePoint now, const Usage& usage) {
  Tick(now);
  flights_.Land(call, outcome, usage, now);
  const Flight& flight = flights_[call];
  const double price = allowance_.Close(flight, outcome, usage, now);
  meter_.Spent(price);
  split_.Note(flight, outcome, usage, now);
  if (outcome == Outcome::kAnswered && usage.tokens.output > 0) CountTokens(flight, usage);
  const bool may_retry = outcome != Outcome::kAnswered && retries_.Allows(flight, outcome);
  const bool has_run = outcome != Outcome::kThrottled && outcome != Outcome::kUnreached;
  for (Ticket ticket : flight.members) {
    if (ticket.cancelled) continue;
    if (!may_retry || !retries_.Prepare(ticket, flight, outcome, now)) {
      Conclude(ticket, flight, outcome, usage);
    } else if (!has_run && IsOverdue(ticket)) {
      Refuse(ticket, Verdict::kWaitedTooLong);
    } else {
      // Time that the request spent in a server does not count as waiting for one.
      if (has_run) ticket.deadline = std::max(ticket.deadline, now - (routes_.max_wait / 2));
      placement_.unplaced.Push(ticket);
    }
  }
  flights_.Remove(call);
  Pump();
  return price;
}

void Dispatcher::CountTokens(const Flight& flight, const Usage& usage) {
  if (!flight.lease.work || flight.members[0].bulk) return;
  TokenCounts tokens = usage.tokens;
  if (!usage.knows_cached) tokens.cached = std::min(flight.lease.cached_tokens, tokens.input);
  meter_.Answered(tokens);
  lengths_.Add(tokens.input, tokens.output / flight.lease.work->choices);
}

bool Dispatcher::Cancel(RequestId request, TimePoint now) {
  std::optional<Ticket> ticket = flights_.Cancel(request);
  if (ticket && ticket->MayBeLeft(routes_.slo.latency)) return false;
  if (!ticket) ticket = placement_.DropFromLanes(request);
  if (!ticket) ticket = sequences_.Drop(request);
  const bool had_a_chance = ticket.has_value();
  if (!ticket) ticket = placement_.late.Drop(request);
  if (!ticket) ticket = placement_.bulk.Drop(request);
  if (!ticket || ticket->bulk || (had_a_chance && now < ticket->arrived + routes_.slo.Usable())) return false;
  now_ = now;
  meter_.Advance(now);
  CountMiss(ticket->arrived);
  return true;
}

void Dispatcher::NoteTurnedAway(TimePoint now) {
  now_ = now;
  meter_.Advance(now);
  CountMiss(now);
}

void Dispatcher::NoteStreamed(int rows, TimePoint now) {
  Tick(now);
  meter_.Streamed(rows);
  backlog_.last_arrival = now;
  replica_wanted_until_ = now + tuning::kReplicaWantedFor;
}

void Dispatcher::NoteProgress(CallId call, TimePoint now) {
  Flight& flight = flights_[call];
  for (Ticket& member : flight.members) member.repeatable = false;
  flight.lane->NoteProgress(flight.lease, now);
}

void Dispatcher::NoteFirstToken(CallId call, TimePoint now) {
  Tick(now);
  NoteProgress(call, now);
  Flight& flight = flights_[call];
  flight.lease.first_token = now;
  for (Ticket& member : flight.members) member.first_token = now;
  flight.lane->NoteFirstToken(flight.lease);
  Pump();
}

bool Dispatcher::KeepsWaiting(CallId call, bool is_alive, TimePoint now) {
  Flight& flight = flights_[call];
  const bool is_awaited = std::ranges::count(flight.members, false, &Ticket::cancelled) > 0;
  return flight.lane->KeepsWaiting(
      flight.lease,
      {.is_awaited = is_awaited, .is_alive = is_alive, .could_move = retries_.CouldMove(flight, now)}, now);
}

void Dispatcher::Hear(const Spending& spending, TimePoint now) {
  spend_.Hear(spending);
  spend_.Advance(now);
}

void Dispatcher::Charge(double price, TimePoint now) {
  spend_.Charge(price, now);
  meter_.Spent(price);
}

TimePoint Dispatcher::NextWake() const {
  return std::min({next_chores_, placement_.NextWake(now_), flights_.NextHedge()});
}

void Dispatcher::Advance(TimePoint now) {
  Tick(now);
  for (const std::shared_ptr<Lane>& lane : placement_.lanes) {
    if (now >= lane->wake_at()) lane->Refresh(now);
  }
  Pump();
  Hedge();
  for (const std::shared_ptr<Lane>& lane : placement_.lanes) {
    if (now < lane->review_at) continue;
    placement_.Review(*lane, now);
    Pump();
  }
}

Statistics Dispatcher::Report(int64_t since, TimePoint now) {
  Advance(now);
  Statistics statistics = meter_.Report(since, routes_.slo.percentile);
  statistics.spending = Accounts(now);
  statistics.access = callers_.Report();
  statistics.comparison = split_.comparison();
  statistics.needs_replica = now < replica_wanted_until_ || callers_.NeedsReplica() ||
                             (routes_.plan.wake_time > 0s && waiting() > 0);
  statistics.at_cost_limit = AtCostLimit();

  for (const std::shared_ptr<Lane>& lane : placement_.lanes) lane->Report(statistics, now);
  return statistics;
}

std::pair<std::string, std::string> Dispatcher::AnyReplica(Wires wires) const {
  std::pair<std::string, std::string> found;
  for (const std::shared_ptr<Lane>& lane : placement_.groups) {
    if (!Overlap(wires, lane->terms().wires)) continue;
    for (const auto& [address, replica] : lane->replicas()) {
      // A canary is asked only if nothing else is there.
      const bool is_canary = lane->backend().side == Side::kNew;
      if (replica->routed && (!is_canary || found.first.empty())) found = {lane->backend().name, address};
      if (replica->IsSound(now_) && !is_canary) return found;
    }
  }
  return found;
}

std::set<std::string> Dispatcher::ReplicasInUse() const {
  std::set<std::string> addresses;
  for (const auto& [group, ready] : routes_.replicas) addresses.insert(ready.begin(), ready.end());
  flights_.ListReplicas(addresses);
  sequences_.ListHomes(addresses);
  return addresses;
}

int Dispatcher::warm() const {
  int instances = 0;
  for (const std::shared_ptr<Lane>& lane : placement_.lanes) instances += lane->warm();
  return instances;
}

bool Dispatcher::AtCostLimit() const {
  return std::ranges::any_of(placement_.lanes,
                             [&](const auto& lane) { return allowance_.Closes(*lane, row_bytes_); });
}

bool Dispatcher::IsOverdue(const Ticket& ticket) const {
  // The time that the first replica takes to start does not count as waiting, within the plan's bound.
  const Seconds waking = std::clamp<Seconds>(asleep_until_ - ticket.deadline, 0s, routes_.plan.wake_time);
  return !ticket.bulk && now_ - ticket.deadline > routes_.max_wait + waking;
}

void Dispatcher::Enqueue(const Ticket& ticket) {
  if (ticket.sequence == 0) return placement_.Place(ticket, now_);
  if (sequences_.waiting() >= routes_.max_waiting) return Refuse(ticket, Verdict::kQueueFull);
  sequences_.Add(ticket, now_);
}

// Fills every slot that has something to do.
void Dispatcher::Pump() {
  while (const std::optional<Sequences::Step> step = sequences_.TakeReady(now_)) {
    backlog_.next_call.push_back(step->ticket);
    Launch(step->lane);
  }
  // Tickets are placed one at a time, as forecasts assume that no slot is idle while its queue holds any.
  Queue& unplaced = placement_.unplaced;
  do {
    if (!unplaced.empty()) Enqueue(unplaced.Take(0));
    for (const std::shared_ptr<Lane>& lane : placement_.lanes) {
      while (lane->GatherForIdle(backlog_, now_)) Launch(lane);
    }
  } while (!unplaced.empty());
  while (!placement_.overflow.empty()) Refuse(placement_.overflow.Take(0), Verdict::kQueueFull);
  for (const std::shared_ptr<Lane>& lane : placement_.lanes) {
    while (lane->GatherForCold(backlog_, now_)) Launch(lane);
  }
  assert(unplaced.empty() && placement_.overflow.empty() && backlog_.next_call.empty());
}

// Sends the backlog's next call, or a warm-up if that has no members.
void Dispatcher::Launch(const std::shared_ptr<Lane>& lane, std::optional<CallId> twin) {
  const CallId call = flights_.Add(lane, backlog_.next_call, twin, now_);
  Flight& flight = flights_[call];
  if (flight.members.empty()) flight.bytes = row_bytes_;
  assert(flight.members.size() <= 1 || flight.lease.rows <= lane->backend().batch_size);
  allowance_.Open(flight);
  // Only a request that may be merged has a whole answer that another replica could give instead.
  const bool is_trial = flight.lease.trial && flight.members[0].merge_key != 0;
  const Seconds timeout = routes_.Timeout(lane->terms().cold_start);
  sink_.Send({.id = call,
              .backend = &lane->backend(),
              .endpoint = lane->endpoint(),
              .address = flight.lease.replica ? std::string_view(flight.lease.replica->address) : "",
              .members = flight.members,
              .rows = flight.members.empty() ? 0 : flight.lease.rows,
              .cold = flight.lease.cold,
              .timeout = is_trial ? std::min(timeout, flight.lease.slow_after) : timeout,
              .paid_for = flight.paid_until - now_,
              .is_trial = is_trial});
}

void Dispatcher::Hedge() {
  while (const std::optional<CallId> call = flights_.TakeSlow(now_)) {
    const Flight& slow = flights_[*call];
    const auto lane = std::ranges::find(placement_.lanes, slow.lane);
    if (lane == placement_.lanes.end() ||
        !allowance_.Permits(**lane, slow.members[0], slow.members.size() - 1,
                            slow.bytes - slow.members[0].bytes)) {
      continue;
    }
    std::ranges::copy_if(slow.members, std::back_inserter(backlog_.next_call),
                         [](const Ticket& ticket) { return !ticket.cancelled; });
    Launch(*lane, call);
  }
}

// Ends a request with the outcome of its last call.
void Dispatcher::Conclude(const Ticket& ticket, const Flight& flight, Outcome outcome, const Usage& usage) {
  if (ticket.sequence != 0) sequences_.Finished(ticket, now_);
  if (!ticket.bulk) {
    const Lane& lane = *flight.lane;
    const bool answered = outcome == Outcome::kAnswered;
    const bool rejected = !answered && !IsFailure(outcome);
    if (answered) meter_.Accepted(ticket, now_ - flight.lease.started, lane.RowsPerSecond());
    if (rejected) meter_.Rejected(ticket);
    const int tokens = ticket.work ? usage.tokens.output / ticket.work->choices : 0;
    const Timing timing = routes_.slo.TimingOf(ticket.arrived, ticket.first_token, now_, tokens);
    const auto count = [](bool applies) { return applies ? 1.0 : 0.0; };
    meter_.Finished(timing, {.finished = 1,
                             .missed = count(!answered || !routes_.slo.IsKeptBy(timing)),
                             .spilled = count(lane.terms().outside),
                             .errors = count(IsFailure(outcome)),
                             .rejected = count(rejected)});
  }
  sink_.Finish(ticket.id, Verdict::kReply);
}

void Dispatcher::CountMiss(TimePoint arrived) {
  meter_.Finished({.latency = std::max(now_ - arrived, routes_.slo.latency)}, {.finished = 1, .missed = 1});
}

void Dispatcher::Refuse(const Ticket& ticket, Verdict verdict) {
  if (!ticket.bulk) CountMiss(ticket.arrived);
  sink_.Finish(ticket.id, !ticket.bulk && AtCostLimit() ? Verdict::kCostLimit : verdict);
}

void Dispatcher::Tick(TimePoint now) {
  now_ = now;
  if (now >= next_chores_) DoChores();
}

void Dispatcher::DoChores() {
  next_chores_ = std::chrono::floor<std::chrono::seconds>(now_) + 1s;
  meter_.Advance(now_);
  callers_.Advance(now_);
  if (routes_.plan.wake_time > 0s && AnyReplica().first.empty()) asleep_until_ = now_;
  spend_.Advance(now_);
  allowance_.Advance(now_);
  retries_.NoteSecond();
  lengths_.Review(routes_.slo.MissBudget());
  for (const Ticket& step : sequences_.Review(now_)) {
    IsOverdue(step) ? Refuse(step, Verdict::kWaitedTooLong) : sequences_.Add(step, now_);
  }
  Queue& late = placement_.late;
  while (!late.empty() && IsOverdue(late[0])) Refuse(late.Take(0), Verdict::kWaitedTooLong);

  for (const std::shared_ptr<Lane>& lane : placement_.lanes) {
    lane->DoChores(routes_.slo, now_);
    if (!routes_.keep_warm) continue;
    for (int calls = lane->WarmUpsDue(allowance_.Affordable(*lane, row_bytes_), now_); calls > 0; --calls)
      Launch(lane);
  }
}

}  // namespace spillway
