#include "gateway/dispatch/split.h"

#include <algorithm>
#include <cmath>

#include "gateway/dispatch/tuning.h"

namespace spillway {
namespace {

// The profiled time of the least work that `backend` can be given.
Seconds UnitTimeOf(const Backend& backend, const Objective& slo) {
  if (slo.CountsTokens()) return backend.engine.value_or(kUnprofiledEngine).TimeOf({.decoding = 1});
  return LatencyAt(backend.batches, 1).Mean() + tuning::kUnnoticedTime;
}

// Replicas of the same shape are compared by their times. Others are as the planner chose them, and each is
// judged by its own profile.
std::optional<double> HandicapOf(const Group& canary, const Routes& routes) {
  for (const Group& old : routes.plan.groups) {
    if (old.side == Side::kOld && old.HasShapeOf(canary))
      return UnitTimeOf(canary, routes.slo) / UnitTimeOf(old, routes.slo);
  }
  return canary.IsProfiled() ? std::optional(1.0) : std::nullopt;
}

void Fade(Showing& side, double most) {
  if (side.requests > most) side *= most / side.requests;
}

}  // namespace

void Split::Update() {
  const Plan& plan = routes_.plan;
  if (const std::string id = plan.canary ? plan.canary->id : ""; id != comparison_.canary) {
    comparison_ = {.canary = id, .old_side = comparison_.old_side};
    Fade(comparison_.old_side, tuning::kRequestsBeforeCanary);
  }
  is_open_ = plan.canary && plan.canary->weight > 0 && !comparison_.is_closed;
  const auto is_old = [](const Backend& backend) { return backend.side != Side::kNew; };
  old_serves_ = std::ranges::any_of(plan.endpoints, is_old);
  handicaps_.clear();
  for (const Group& group : plan.groups) {
    if (is_old(group)) {
      old_serves_ = old_serves_ || routes_.Serves(group);
    } else if (const std::optional<double> handicap = HandicapOf(group, routes_)) {
      handicaps_[group.name] = *handicap;
    }
  }
  for (const PlannedEndpoint& endpoint : plan.endpoints) {
    if (endpoint.IsProfiled()) handicaps_[endpoint.name] = 1;
  }
}

void Split::Assign(Ticket& ticket) {
  if (ticket.keeps_side) return;
  const bool is_drawn =
      is_open_ && !ticket.bulk && std::cmp_less(random_() % 100, routes_.plan.canary.value().weight);
  ticket.side = is_drawn ? Side::kNew : Side::kOld;
  // The follow-up of a stored answer has only one place to go.
  if (ticket.work && !ticket.work->home.empty()) ticket.side = Side::kBoth;
}

bool Split::TakeBack(Ticket& ticket) const {
  if (!old_serves_ || ticket.keeps_side || ticket.side == Side::kBoth) return false;
  ticket.side = Side::kOld;
  ticket.keeps_side = true;
  return true;
}

std::optional<double> Split::PaceOf(const Flight& flight) const {
  const Backend& backend = flight.lane->backend();
  if (!flight.pace || backend.side != Side::kNew) return flight.pace;
  const auto handicap = handicaps_.find(backend.name);
  // A call that shares its replica with more others than is usual is slower for that alone.
  if (handicap == handicaps_.end() || flight.company > std::round(old_company_)) return std::nullopt;
  return *flight.pace * handicap->second;
}

void Split::Note(const Flight& flight, Outcome outcome, const Usage& usage, TimePoint now) {
  const Side side = flight.lane->backend().side;
  const std::optional<Canary>& canary = routes_.plan.canary;
  if (flight.members.empty() || comparison_.is_closed || (canary && side == Side::kBoth)) return;
  const Ticket& first = flight.members[0];
  const bool is_answered = outcome == Outcome::kAnswered;
  // These say nothing of the revision: a tester's request, one whose client stopped it, one that no server
  // got, and a merged call that one member may have spoilt, whose members are tried again alone.
  if (first.keeps_side || (first.cancelled && !is_answered && first.work) || outcome == Outcome::kThrottled ||
      outcome == Outcome::kUnreached || (!is_answered && flight.members.size() > 1))
    return;

  Showing& showing = side == Side::kNew ? comparison_.new_side : comparison_.old_side;
  const auto requests = static_cast<double>(flight.members.size());
  showing.requests += requests;
  showing.failed += is_answered ? 0 : 1;
  if (is_answered && flight.is_warm) {
    const int tokens = first.work ? usage.tokens.output / first.work->choices : 0;
    if (!routes_.slo.IsKeptBy(
            routes_.slo.TimingOf(flight.lease.started, flight.lease.first_token, now, tokens)))
      showing.late += requests;
    if (const std::optional<double> pace = PaceOf(flight)) showing.AddPace(*pace);
  }
  if (side != Side::kNew) old_company_ += (flight.company - old_company_) / tuning::kRequestsBeforeCanary;

  if (!canary || canary->is_rolled_back()) return Fade(comparison_.old_side, tuning::kRequestsBeforeCanary);
  Fade(showing, tuning::kRequestsCompared);
  if (side == Side::kNew &&
      comparison_.Judge(routes_.slo, canary->max_slowdown) == Comparison::Verdict::kWorse) {
    comparison_.is_closed = true;
    is_open_ = false;
  }
}

}  // namespace spillway
