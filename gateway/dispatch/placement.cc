#include "gateway/dispatch/placement.h"

#include <algorithm>

#include "gateway/dispatch/api_lane.h"
#include "gateway/dispatch/endpoint_lane.h"
#include "gateway/dispatch/engine_lane.h"
#include "gateway/dispatch/replica_lane.h"
#include "gateway/dispatch/tuning.h"

namespace spillway {
namespace {

template <typename Kind>
std::shared_ptr<Kind> FindOrMake(const std::vector<std::shared_ptr<Lane>>& lanes, std::string_view name,
                                 const auto&... arguments) {
  for (const std::shared_ptr<Lane>& lane : lanes) {
    if (lane->backend().name != name) continue;
    if (auto found = std::dynamic_pointer_cast<Kind>(lane)) return found;
  }
  return std::make_shared<Kind>(arguments...);
}

}  // namespace

std::shared_ptr<Lane> Placement::LaneOf(const Group& group, TimePoint now) const {
  const auto ready = routes_.replicas.find(group.name);
  const auto addresses = ready == routes_.replicas.end() ? std::span<const std::string>() : ready->second;
  if (routes_.slo.CountsTokens()) {
    auto lane = FindOrMake<EngineLane>(lanes, group.name, routes_, lengths_);
    lane->Update(group, addresses, now);
    return lane;
  }
  auto lane = FindOrMake<ReplicaLane>(lanes, group.name);
  lane->Update(group, addresses, routes_.slo, now);
  return lane;
}

std::shared_ptr<Lane> Placement::LaneOf(const PlannedEndpoint& endpoint) const {
  if (endpoint.api) {
    auto lane = FindOrMake<ApiLane>(lanes, endpoint.name, routes_, lengths_);
    lane->Update(endpoint);
    return lane;
  }
  auto lane = FindOrMake<EndpointLane>(lanes, endpoint.name);
  lane->Update(endpoint, routes_.part);
  return lane;
}

void Placement::Update(TimePoint now) {
  groups.clear();
  for (const Group& group : routes_.plan.groups) groups.push_back(LaneOf(group, now));
  std::ranges::stable_sort(groups, std::greater{}, [](const auto& lane) { return lane->backend().accuracy; });
  std::vector<std::shared_ptr<Lane>> next = groups;
  for (const PlannedEndpoint& endpoint : routes_.plan.endpoints) next.push_back(LaneOf(endpoint));

  std::vector<Ticket> tickets;
  for (const std::shared_ptr<Lane>& lane : lanes) {
    while (!lane->queue.empty()) tickets.push_back(lane->queue.Take(0));
  }
  lanes = std::move(next);
  std::ranges::stable_sort(tickets, {}, &Ticket::deadline);
  for (const Ticket& ticket : tickets) unplaced.Push(ticket);
}

// A canary's weight is only an offer, and makes no request late for lack of replicas on either side. An idle
// canary gets its request however slow it looks, or it could never be judged. The old side's requests never
// move to the canary's endpoints, which could take them all.
Side Placement::SideFor(Ticket ticket, TimePoint now) const {
  const Side drawn = ticket.side;
  ticket.is_at_last_chance = true;
  const auto first_on = [&](Side side) {
    ticket.side = side;
    return FirstInTime(ticket, now);
  };
  const Lane* const canary = first_on(Side::kNew);
  if (drawn == Side::kOld) {
    return canary != nullptr && canary->terms().prepaid && first_on(Side::kOld) == nullptr ? Side::kNew
                                                                                           : drawn;
  }
  const auto is_unused = [](const auto& lane) {
    return lane->backend().side == Side::kNew && lane->busy() == 0 && lane->idle() > 0;
  };
  return canary != nullptr || std::ranges::any_of(lanes, is_unused) ? drawn : Side::kOld;
}

void Placement::Place(Ticket ticket, TimePoint now) {
  if (split_.MayCross(ticket)) ticket.side = SideFor(ticket, now);
  ticket.price_elsewhere = kUnlimited;
  if (ticket.work) {
    for (const std::shared_ptr<Lane>& lane : lanes)
      ticket.price_elsewhere = std::min(ticket.price_elsewhere, lane->Quote(ticket, now));
  }
  Lane* lane = ticket.bulk ? nullptr : FirstInTime(ticket, now);
  if (lane == nullptr) return Defer(std::move(ticket));
  Join(*lane, std::move(ticket), now);
}

void Placement::Defer(Ticket ticket) {
  Queue& queue = ticket.bulk ? bulk : late;
  ticket.load = ticket.rows;
  ticket.price_elsewhere = kUnlimited;
  (queue.size() < routes_.max_waiting ? queue : overflow).Push(ticket);
}

Lane* Placement::FirstInTime(const Ticket& ticket, TimePoint now, const Lane* except) const {
  for (const std::shared_ptr<Lane>& lane : lanes) {
    if (lane.get() != except && lane->Forecast(ticket, lane->queue.load(), now) <= ticket.deadline &&
        allowance_.Permits(*lane, ticket, lane->queue.size()) && lane->Suits(ticket, now)) {
      return lane.get();
    }
  }
  return nullptr;
}

void Placement::Join(Lane& lane, Ticket ticket, TimePoint now) {
  ticket.load = lane.LoadOf(ticket);
  ticket.review_at = ticket.deadline;
  ticket.is_at_last_chance = false;
  // The ticket is reviewed just before the quickest other lane would be too late to take it over.
  Seconds quickest{kUnlimited};
  for (const std::shared_ptr<Lane>& other : lanes) {
    if (other.get() != &lane) quickest = std::min(quickest, other->TimeWhenIdle(ticket.rows));
  }
  const TimePoint last_chance = ticket.deadline - quickest - (tuning::kReviewMargin * routes_.slo.latency);
  if (last_chance > now || (!lane.terms().foresees_starts && now + quickest <= ticket.deadline))
    ticket.review_at = std::max(last_chance, now);
  lane.review_at = lane.queue.empty() ? ticket.review_at : std::min(lane.review_at, ticket.review_at);
  lane.queue.Push(ticket);
}

void Placement::Review(Lane& lane, TimePoint now) {
  lane.review_at = kNever;
  double ahead = 0;
  for (size_t position = 0; position < lane.queue.size();) {
    const Ticket& ticket = lane.queue[position];
    if (ticket.review_at <= now) {
      Ticket pressed = ticket;
      pressed.is_at_last_chance = true;
      if (ticket.deadline <= now || (lane.Forecast(pressed, ahead, now) > ticket.deadline &&
                                     FirstInTime(pressed, now, &lane) != nullptr)) {
        lane.queue.Take(position);
        unplaced.Push(pressed);
        continue;
      }
      lane.queue.Keep(position);
    }
    lane.review_at = std::min(lane.review_at, ticket.review_at);
    // The tickets behind this one came later, and are not due either.
    if (ticket.review_at < ticket.deadline) break;
    ahead += ticket.load;
    ++position;
  }
}

std::optional<Ticket> Placement::DropFromLanes(RequestId request) {
  for (const std::shared_ptr<Lane>& lane : lanes) {
    if (const std::optional<Ticket> ticket = lane->queue.Drop(request)) return ticket;
  }
  return std::nullopt;
}

TimePoint Placement::NextWake(TimePoint now) const {
  TimePoint wake = !bulk.empty() && bulk[0].deadline > now ? bulk[0].deadline : kNever;
  for (const std::shared_ptr<Lane>& lane : lanes) {
    wake = std::min({wake, lane->wake_at(), lane->queue.empty() ? kNever : lane->review_at});
  }
  return wake;
}

size_t Placement::waiting() const {
  size_t count = late.size() + bulk.size();
  for (const std::shared_ptr<Lane>& lane : lanes) count += lane->queue.size();
  return count;
}

}  // namespace spillway
