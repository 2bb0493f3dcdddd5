#include "gateway/dispatch/engine_lane.h"

#include <algorithm>
#include <cassert>
#include <numeric>

#include "gateway/dispatch/backlog.h"
#include "gateway/dispatch/tuning.h"

namespace spillway {
namespace {

// The weight of one answer in a replica's pace.
constexpr double kLately = 0.1;

// A request that came before the service counted tokens has no Work.
const std::shared_ptr<const Work>& WorkOf(const Ticket& ticket) {
  static const auto kUnknown = std::make_shared<const Work>();
  return ticket.work ? ticket.work : kUnknown;
}

// What a waiting ticket would cost elsewhere, for each second of an engine that it takes.
double WorthOf(const Ticket& ticket) { return ticket.price_elsewhere / ticket.load; }

}  // namespace

EngineLane::EngineLane(const Routes& routes, const AnswerLengths& lengths)
    : routes_(routes), lengths_(lengths) {}

void EngineLane::Update(const Group& group, std::span<const std::string> addresses, TimePoint now) {
  group_ = group;
  SetTerms({.foresees_starts = false, .wires = group.wires()});
  const auto limits = routes_.server_limits.find(group.name);
  limits_ = limits == routes_.server_limits.end() ? ServerLimits() : limits->second;
  learnt_.SetProfile(group.engine, limits_);
  roster_.Update(addresses);
  std::vector<Member> before = std::exchange(members_, {});
  for (const auto& [address, replica] : roster_.all()) {
    const auto known = std::ranges::find(before, replica, &Member::replica);
    members_.push_back(known == before.end() ? Member{.replica = replica} : std::move(*known));
  }
  Refresh(now);
}

// Forecasting.

Engine EngineLane::EngineOf(const Member& member) const {
  const Engine& engine = learnt_.engine();
  return member.pace < tuning::kSlowerThanPeers ? engine : engine.SlowedBy(kAsProfiled * member.pace);
}

EngineLane::Member& EngineLane::MemberOf(const Lease& lease, TimePoint now) const {
  Member& member = *std::ranges::find(members_, lease.replica, &Member::replica);
  member.load.Advance(EngineOf(member), now);
  return member;
}

int EngineLane::Slots() const { return std::min(group_.concurrency, limits_.slots.value_or(INT_MAX)); }

int EngineLane::SlotsOf(const Member& member, TimePoint now) const {
  return roster_.SlotsOf(*member.replica, routes_.holds_requests ? Slots() : INT_MAX, now);
}

// Returns nothing if the replica may not have the ticket, however idle it becomes.
std::optional<EngineLane::Offer> EngineLane::OfferOf(Member& member, const Ticket& ticket,
                                                     TimePoint now) const {
  const Work& work = *WorkOf(ticket);
  const Replica& replica = *member.replica;
  if (SlotsOf(member, now) == 0 || !Roster::Fits(ticket, replica, now) ||
      (!work.home.empty() && work.home != replica.address))
    return std::nullopt;
  const Engine engine = EngineOf(member);
  member.load.Advance(engine, now);
  Offer offer{.member = &member, .candidate = member.load.Size(work, lengths_.OutputOf(work))};
  offer.outlook = member.load.With(engine, offer.candidate, routes_.slo.latency, now);
  return offer;
}

// The time of each token of an answer that has an engine to itself.
Seconds EngineLane::PaceAlone(const Work& work) const {
  return learnt_.engine().TimeOf({.decoding = 1, .context = static_cast<double>(work.input)});
}

bool EngineLane::HasRoom(const Offer& offer, const Ticket& ticket, Urgency urgency, TimePoint now) const {
  const Member& member = *offer.member;
  const int slots = SlotsOf(member, now);
  const int busy = member.replica->busy;
  if (!routes_.holds_requests) return busy < slots;
  if (urgency == Urgency::kInTime && offer.outlook.first_token + doubt_ > ticket.deadline) return false;
  if (busy == 0) return true;
  if (urgency != Urgency::kInTime && member.load.is_prefilling()) return false;

  double share = urgency == Urgency::kLate ? tuning::kRoomForLate : 1;
  if (urgency == Urgency::kBulk) share = tuning::kRoomForBulk;
  const Engine engine = EngineOf(member);
  // A server refuses at once a prompt that its cache could never hold.
  if (offer.candidate.room > engine.cache_tokens) return urgency == Urgency::kLate && busy < slots;
  const Seconds per_token = std::max((1 - pace_doubt_) * routes_.slo.UsablePerToken(),
                                     tuning::kPaceWhenLate * PaceAlone(*WorkOf(ticket)));
  if (busy >= std::ceil(share * slots) || offer.outlook.pace > share * per_token ||
      offer.outlook.cache > share * tuning::kCacheUsed * engine.cache_tokens)
    return false;

  // Some prompts are too long for anyone's pace to survive. Such a one would wait until the replica is idle,
  // so once it has waited long it asks only for the room of a usual one.
  EngineLoad::Outlook outlook = offer.outlook;
  if (urgency == Urgency::kLate && now - ticket.deadline > routes_.max_wait / 2) {
    const EngineLoad::Candidate usual{.prefill = std::min(offer.candidate.prefill, lengths_.usual_input())};
    outlook = member.load.With(engine, usual, routes_.slo.latency, now);
  }
  return member.load.KeepsPace(outlook, per_token, lengths_.shortest_output());
}

std::optional<EngineLane::Offer> EngineLane::BestOffer(const Ticket& ticket, Urgency urgency,
                                                       TimePoint now) const {
  const std::string& adapter = WorkOf(ticket)->adapter;
  std::optional<Offer> best;
  Seconds least{kUnlimited};
  for (Member& member : members_) {
    if (member.replica->busy >= SlotsOf(member, now)) continue;
    const std::optional<Offer> offer = OfferOf(member, ticket, now);
    if (!offer) continue;
    const EngineLoad::Outlook& outlook = offer->outlook;
    Seconds cost = (outlook.first_token - now) + (tuning::kPrefillWeight * outlook.own_prefill) +
                   (tuning::kDecodeWeight * lengths_.usual_output() * outlook.pace);
    if (!adapter.empty() && member.load.RunsOnlyOthers(adapter))
      cost += tuning::kAdapterChange * routes_.slo.latency;
    if (cost >= least || !HasRoom(*offer, ticket, urgency, now)) continue;
    best = offer;
    least = cost;
  }
  return best;
}

// Nobody knows when an answer will end and make room, so until a ticket's last chance this hopes for the
// best.
TimePoint EngineLane::Forecast(const Ticket& ticket, double ahead, TimePoint now) const {
  if (routes_.holds_requests && PaceAlone(*WorkOf(ticket)) > routes_.slo.per_token) return kNever;
  if (ticket.is_at_last_chance || !routes_.holds_requests)
    return BestOffer(ticket, Urgency::kInTime, now) ? now : kNever;
  TimePoint earliest = kNever;
  double replicas = 0;
  for (Member& member : members_) {
    const std::optional<Offer> offer = OfferOf(member, ticket, now);
    if (!offer) continue;
    earliest = std::min(earliest, offer->outlook.first_token + doubt_);
    ++replicas;
  }
  // Tickets that are worth less will be overtaken.
  const double worth = ticket.price_elsewhere / LoadOf(ticket);
  for (size_t position = 0; position < std::min(queue.size(), tuning::kMaxPassedOver); ++position)
    ahead -= WorthOf(queue[position]) < worth ? queue[position].load : 0;
  return earliest + Seconds(std::max(0.0, ahead) / std::max(1.0, replicas));
}

double EngineLane::LoadOf(const Ticket& ticket) const {
  const Engine& engine = learnt_.engine();
  const Work& work = *WorkOf(ticket);
  const double output = lengths_.OutputOf(work);
  const double context = work.input + (output / 2);
  // In a full engine, a request's share of each iteration's base is its share of the cache or of the slots.
  const double share = std::max(context / engine.cache_tokens, 1.0 / Slots());
  const double each_token =
      (share * engine.base_ms) + engine.token_ms + engine.sequence_ms + (engine.context_ms * context);
  const double prefill = (engine.token_ms * work.input) + (engine.attention_ms * AttentionOf(work.input, 0));
  return (prefill + (work.choices * output * each_token)) / 1e3;
}

// Admitting.

bool EngineLane::GatherForIdle(Backlog& backlog, TimePoint now) {
  Placement& placement = backlog.placement;
  if (members_.empty() && queue.empty()) return false;
  while (!queue.empty()) {
    if (GatherFrom(queue, 0, Urgency::kInTime, backlog, now)) return true;
    if (backlog.allowance.Permits(*this, queue[0]) && Forecast(queue[0], 0, now) <= queue[0].deadline) break;
    placement.unplaced.Push(queue.Take(0));
  }
  // Nodes are paid for anyway, so they take over tickets that would be answered no more accurately where they
  // wait.
  for (const std::shared_ptr<Lane>& other : placement.groups) {
    if (other.get() != this && other->backend().accuracy <= group_.accuracy &&
        GatherFrom(other->queue, 0, Urgency::kInTime, backlog, now))
      return true;
  }
  Queue& late = placement.late;
  const size_t newest = late.size() - std::min(late.size(), tuning::kMostOvertaken);
  if (queue.empty() && (GatherFrom(late, newest, Urgency::kInTime, backlog, now) ||
                        GatherFrom(late, 0, Urgency::kLate, backlog, now) ||
                        (late.empty() && CanSpareForBulk(backlog, now) &&
                         GatherFrom(placement.bulk, 0, Urgency::kBulk, backlog, now))))
    return true;
  if (placement.waiting() > 0) WakeAt(std::min(wake_at(), now + (tuning::kRetryAfter * routes_.slo.latency)));
  return false;
}

bool EngineLane::GatherFrom(Queue& from_queue, size_t from, Urgency urgency, Backlog& backlog,
                            TimePoint now) {
  // Room goes first to the tickets that would cost most elsewhere, for the engine time that they take. So
  // what spills is what a hosted API does cheapest. Those that cannot spill keep their order, ahead of all.
  order_.resize(std::min(from_queue.size() - from, tuning::kMaxPassedOver));
  std::iota(order_.begin(), order_.end(), from);
  std::ranges::sort(order_, {},
                    [&](size_t position) { return std::pair(-WorthOf(from_queue[position]), position); });
  size_t overtaken = 0;
  double least_worth = 0;
  for (const size_t position : order_) {
    const Ticket& ticket = from_queue[position];
    if (overtaken == tuning::kMostOvertaken || WorthOf(ticket) < least_worth) break;
    // Tickets that only one replica may take must not hold up the rest, so they are not counted.
    overtaken += WorkOf(ticket)->home.empty() && ticket.avoided == nullptr ? 1 : 0;
    if (!backlog.allowance.Permits(*this, ticket)) continue;
    if (const std::optional<Offer> offer = BestOffer(ticket, urgency, now)) {
      accepted_ = *offer;
      backlog.next_call.push_back(from_queue.Take(position));
      return true;
    }
    if (ticket.price_elsewhere < kUnlimited)
      least_worth = std::max(least_worth, tuning::kWorthToOvertake * WorthOf(ticket));
  }
  return false;
}

// Bulk work cannot be interrupted. It may start only if the next ordinary request would find another replica,
// or would be in time beside it, or does not seem to be coming.
bool EngineLane::CanSpareForBulk(const Backlog& backlog, TimePoint now) const {
  const Queue& bulk = backlog.placement.bulk;
  if (bulk.empty()) return false;
  if (now - backlog.last_arrival > tuning::kQuietObjectives * routes_.slo.latency) return true;
  const std::optional<Offer> offer = BestOffer(bulk[0], Urgency::kBulk, now);
  if (!offer) return false;
  const bool leaves_room = SlotsOf(*offer->member, now) > offer->member->replica->busy + 1 &&
                           offer->outlook.cache <= tuning::kRoomForBulk * learnt_.engine().cache_tokens &&
                           offer->outlook.first_token - now <= tuning::kRoomForBulk * routes_.slo.Usable();
  return leaves_room || std::ranges::any_of(members_, [&](const Member& other) {
           return &other != offer->member && other.replica->busy == 0 && other.replica->IsSound(now);
         });
}

Lane::Lease EngineLane::Admit(int rows, const Ticket* first, TimePoint now) {
  assert(first != nullptr && accepted_.member != nullptr);
  const Offer offer = std::exchange(accepted_, {});
  Member& member = *offer.member;
  Lease lease{.replica = member.replica,
              .started = now,
              .due = offer.outlook.first_token,
              .rows = rows,
              .retry = first->failures > 0,
              .suspect = first->replica_failures > 0,
              .caller = first->caller.exact,
              .work = WorkOf(*first),
              .number = ++calls_,
              .cached_tokens = static_cast<int>(offer.candidate.cached)};
  roster_.Occupy(lease);
  member.load.Add(lease.number, lease.work, offer.candidate, offer.outlook, !first->bulk, now);
  member.last_used = last_used_ = now;
  ++busy_;
  return lease;
}

// Calls in flight.

void EngineLane::NoteFirstToken(const Lease& lease) {
  const TimePoint now = lease.first_token;
  Member& member = MemberOf(lease, now);
  const std::optional<EngineLoad::Stretch> stretch = member.load.NoteFirstToken(lease.number, now);
  if (!stretch || member.pace >= tuning::kSlowerThanPeers) return;
  learnt_.Learn(stretch->forecast, stretch->took);

  const Seconds step = tuning::kDoubtStep * routes_.slo.latency;
  doubt_ = std::clamp<Seconds>(doubt_ + (now > lease.due + doubt_ ? step : -step / tuning::kCallsTimed), 0s,
                               tuning::kMostDoubt * routes_.slo.latency);
}

bool EngineLane::KeepsWaiting(const Lease& lease, Overdue overdue, TimePoint now) {
  // A server whose engine has hung still answers probes, but shows no first token.
  const bool is_hung =
      lease.work->streams && lease.first_token == kNever &&
      now - lease.started > tuning::SlowAfter(lease.due - lease.started, routes_.slo.latency);
  if (is_hung && overdue.could_move) return false;
  return overdue.is_awaited &&
         (overdue.is_alive || (!overdue.could_move && now - lease.started < tuning::kLongestSilence));
}

std::optional<double> EngineLane::Release(const Lease& lease, Outcome outcome, const Usage& usage,
                                          TimePoint now) {
  Member& member = MemberOf(lease, now);
  const bool answered = outcome == Outcome::kAnswered;
  const int output = answered ? usage.tokens.output / lease.work->choices : 0;
  EngineLoad::Stretch stretch = member.load.Remove(lease.number, output, now);
  member.last_used = last_used_ = now;
  --busy_;
  NoteOutcome(lease, outcome);

  if (usage.is_counted && output > 1 && stretch.had_pace_to_keep) {
    const bool is_late = stretch.took / (output - 1) > routes_.slo.per_token;
    const double steps = is_late ? 1 : -tuning::kPaceMisses * routes_.slo.MissBudget();
    pace_doubt_ = std::clamp(pace_doubt_ + (steps * tuning::kDoubtStep), 0.0, tuning::kMostDoubt);
  }

  Roster::Speed speed{.pace = member.pace};
  std::optional<double> over_profile;
  if (usage.is_counted && output >= tuning::kFewestTokensTimed && stretch.forecast.Sum() > 0) {
    if (member.pace >= tuning::kSlowerThanPeers) stretch.forecast = stretch.forecast * (1 / member.pace);
    const Seconds forecast(stretch.forecast.Sum());
    over_profile = stretch.took / learnt_.AsProfiled(stretch.forecast);
    const double usual = roster_.UsualPace(1);
    speed = {.pace = stretch.took / forecast,
             .is_slow = stretch.took > tuning::SlowAfter(forecast * usual, routes_.slo.latency)};
    member.pace =
        std::lerp(member.pace, std::min(speed.pace / usual, tuning::kOutlier * member.pace), kLately);
    // One slow replica says nothing of how fast the others are.
    if (member.pace < tuning::kSlowerThanPeers) learnt_.Learn(stretch.forecast, stretch.took);
  }
  roster_.Vacate(lease, outcome, speed, now);
  if (!answered || speed.is_slow || lease.trial) Refresh(now);
  return over_profile;
}

// Upkeep.

// What looks too slow gets no calls that could show otherwise.
void EngineLane::DoChores(const Objective& slo, TimePoint now) {
  Refresh(now);
  for (Member& member : members_) {
    member.load.Advance(EngineOf(member), now);
    if (member.replica->busy == 0 && now - member.last_used > tuning::kUnusedFor) member.pace = 1;
  }
  if (busy_ > 0 || now - last_used_ <= tuning::kUnusedFor) return;
  const double input = lengths_.usual_input();
  const Seconds prefill = learnt_.engine().TimeOf({.prefill = input, .attention = AttentionOf(input, 0)});
  if (prefill + doubt_ > tuning::kWellInTime * slo.Usable() ||
      PaceAlone({.input = static_cast<int>(input)}) > tuning::kWellInTime * slo.UsablePerToken()) {
    learnt_.Forgive();
    doubt_ *= tuning::kForgiven;
  }
}

void EngineLane::Report(Statistics& statistics, TimePoint now) const {
  Lane::Report(statistics, now);
  roster_.Report(group_.name, statistics, now);
  if (learnt_.has_learnt())
    statistics.corrections[group_.name] = {.iteration = learnt_.slowdowns(), .limits = limits_};
}

int EngineLane::idle() const {
  int slots = 0;
  for (const Member& member : members_)
    slots += member.replica->routed ? std::max(0, group_.concurrency - member.replica->busy) : 0;
  return slots;
}

}  // namespace spillway
