#include "gateway/dispatch/allowance.h"

#include <algorithm>
#include <cmath>

namespace spillway {
namespace {

// Gateways look at their calls every second, so a call's reserve is extended this long before it runs out.
constexpr Seconds kNotice = 1s;
// A call reserves more than its minimum only up to this part of the money left, so that a burst
// finds money too.
constexpr double kShareForOneCall = 1.0 / 64;

double PriceOf(const Flight& flight, Seconds duration, double bytes, TimePoint now) {
  const Lane& lane = *flight.lane;
  const double alone = lane.Price(duration, bytes);
  const double share = lane.ShareOf(flight.lease, now);
  return share == 1 ? alone : std::lerp(lane.Price(0s, bytes), alone, share);
}

}  // namespace

void Allowance::Update() {
  const Plan& plan = routes_.plan;
  const double least = routes_.accuracy.floor.value_or(-kUnlimited);
  // A canary does not count, since the old revision must go on answering beside it.
  const auto meets = [&](const Backend& backend) {
    return backend.side != Side::kNew && routes_.accuracy.AreMetBy(backend.accuracy);
  };
  const auto serves = [&](const Group& group) { return meets(group) && routes_.Serves(group); };
  // A gateway that has just started takes the bounds that the plan records. If it records none, the gateway
  // adopts the spec's, unless the plan's groups show that it was made under others.
  if (!bounds_) bounds_ = plan.accuracy;
  const auto is_older = [&](const Group& group) {
    return group.retiring || group.side == Side::kOld || group.accuracy < least;
  };
  const bool is_first = !bounds_ && std::ranges::none_of(plan.groups, is_older);
  if (is_first || std::ranges::any_of(plan.groups, serves) || std::ranges::any_of(plan.endpoints, meets))
    bounds_ = routes_.accuracy;
}

void Allowance::Advance(TimePoint now) { ledger_.Advance(bounds_ ? bounds_->mean : std::nullopt, now); }

bool Allowance::Permits(const Lane& lane, const Ticket& ticket, size_t ahead, double bytes) const {
  const Backend& backend = lane.backend();
  const double accuracy = backend.accuracy;
  if (!split_.Allows(backend.side, ticket) || (bounds_ && accuracy < bounds_->floor.value_or(accuracy)) ||
      !ledger_.Allows(accuracy, ahead + 1))
    return false;
  const Lane::Terms& terms = lane.terms();
  if ((ticket.bulk && !terms.prepaid) || ticket.bytes > terms.max_call_bytes ||
      !Overlap(ticket.wires, terms.wires))
    return false;
  if (terms.outside && (ticket.needs_replica || !MaySpill(ticket, terms.sees_credentials))) return false;
  return Affordable(lane, bytes + ticket.bytes, ticket.work.get()) >= 1;
}

bool Allowance::MaySpill(const Request& request, bool sees_credentials) const {
  // The follow-up of a stored answer can go nowhere else, and by then no replica may have seen its caller
  // lately.
  const uint64_t kind = request.caller.kind;
  if (request.work && request.work->stores && kind != 0 && !callers_.IsOpen(kind)) return false;
  return request.sequence == 0 && !request.needs_nodes && (!request.indivisible || sees_credentials) &&
         callers_.Vouches(request.caller);
}

bool Allowance::IsBoundToNodes(const Request& request) const {
  const std::vector<PlannedEndpoint>& endpoints = routes_.plan.endpoints;
  return !endpoints.empty() && std::ranges::none_of(endpoints, [&](const PlannedEndpoint& endpoint) {
    const bool lacks_adapter =
        request.work && !request.work->adapter.empty() && !endpoint.adapters.contains(request.work->adapter);
    return !lacks_adapter && Overlap(request.wires, WiresAt(endpoint.url)) &&
           MaySpill(request, endpoint.auth.forward_credentials);
  });
}

double Allowance::Affordable(const Lane& lane, double bytes, const Work* work) const {
  const double price = LeastPrice(lane, bytes, work);
  return price == 0 ? kUnlimited : std::max(0.0, spend_.Left() - held_) / price;
}

bool Allowance::Closes(const Lane& lane, double bytes) const {
  return LeastPrice(lane, bytes, nullptr) > spend_.Left();
}

Seconds Allowance::LeastHold(const Lane& lane) const {
  return lane.terms().cold_start + lane.terms().network_delay + routes_.slo.latency + kNotice;
}

Seconds Allowance::HoldFor(const Lane& lane, const Work* work) const {
  const Seconds whole = routes_.Timeout(lane.terms().cold_start);
  const double price = lane.Price(whole, 0) + lane.MostForTokens(work, whole);
  const double share = kShareForOneCall * (spend_.Left() - held_);
  return price == 0 || price <= share ? whole : std::max(LeastHold(lane), whole * share / price);
}

void Allowance::Open(Flight& flight) {
  const Lane& lane = *flight.lane;
  flight.entry = ledger_.Open(lane.backend().accuracy, flight.members.size());
  const Work* work = flight.lease.work.get();
  const Seconds hold = HoldFor(lane, work);
  flight.paid_until = flight.lease.started + hold;
  flight.held = PriceOf(flight, hold, flight.bytes, flight.lease.started) + lane.MostForTokens(work, hold);
  held_ += flight.held;
}

bool Allowance::Extend(Flight& flight, TimePoint now) {
  const Lane& lane = *flight.lane;
  if (now + kNotice < flight.paid_until) return true;
  const Work* work = flight.lease.work.get();
  const Seconds paid = flight.paid_until - flight.lease.started;
  const Seconds more = HoldFor(lane, work);
  const double price =
      lane.Price(more, 0) + lane.MostForTokens(work, paid + more) - lane.MostForTokens(work, paid);
  if (price > 0 && Affordable(lane, 0) < 1) return false;
  flight.paid_until += more;
  flight.held += price;
  held_ += price;
  return true;
}

double Allowance::Close(const Flight& flight, Outcome outcome, const Usage& usage, TimePoint now) {
  const auto waiting = static_cast<size_t>(std::ranges::count(flight.members, false, &Ticket::cancelled));
  ledger_.Close(flight.entry, flight.members.size(), outcome == Outcome::kAnswered ? waiting : 0);
  // Rounding must not leave an idle gateway holding anything.
  held_ = held_ - flight.held < 1e-12 ? 0 : held_ - flight.held;
  if (outcome == Outcome::kThrottled || outcome == Outcome::kUnreached) return 0;
  const double price = PriceOf(flight, now - flight.lease.started, flight.bytes + usage.answer_bytes, now) +
                       flight.lane->PriceOfTokens(flight.lease, outcome, usage, now);
  spend_.Charge(price, now);
  return price;
}

}  // namespace spillway
