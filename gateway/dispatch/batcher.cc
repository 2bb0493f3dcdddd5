#include "gateway/dispatch/batcher.h"

#include <algorithm>
#include <cmath>

namespace spillway {
namespace {

// How many tickets that cannot join a batch are passed over in search of ones that can.
constexpr size_t kMaxPassedOver = 64;

}  // namespace

bool Batcher::GatherForIdle(Lane& lane, TimePoint now) {
  const auto must_leave = [&](const Ticket& ticket) {
    return now + lane.timing.Mean(ticket.rows) >
               ticket.deadline + (routes_.slo.latency - routes_.slo.Usable()) ||
           !allowance_.Permits(lane, ticket);
  };
  while (!lane.queue.empty() && must_leave(lane.queue[0])) placement_.unplaced.Push(lane.queue.Take(0));
  Queue& late = placement_.late;
  const bool on_nodes = lane.endpoint() == nullptr;
  if (!late.empty()) ShedHurried(lane, now);
  if (on_nodes && GatherBound(lane, now)) return true;
  if (!lane.queue.empty()) return !WaitsToFill(lane, now) && GatherFrom(lane, lane.queue, now);

  if (on_nodes && TakeOver(lane, now)) return true;
  const size_t newest = BestOfLate(lane, now);
  return (newest > 0 && GatherFrom(lane, late, now, newest)) || GatherFrom(lane, late, now) ||
         (on_nodes && BulkIsDue(lane, now) && GatherFrom(lane, placement_.bulk, now));
}

// A cold start costs as much as many calls, so one is made only for a backlog that would outlast a good part
// of it.
bool Batcher::GatherForCold(const Lane& lane, TimePoint now) {
  Queue& late = placement_.late;
  if (late.empty()) return false;
  const Seconds cold = lane.backend().startup;
  const int full = lane.backend().batch_size;
  const Ticket& oldest = late[0];
  const bool saves_it = now + cold + lane.timing.Worst(oldest.rows) <= oldest.deadline;
  const bool outlasts = late.load() / full * lane.timing.Mean(full) > (lane.starting() + 1) * cold / 3;
  const bool stuck =
      lane.starting() == 0 &&
      (now - oldest.arrived > cold ||
       std::ranges::none_of(placement_.lanes, [](const auto& any) { return any->busy() > 0; }));
  return (saves_it || outlasts || stuck) && GatherFrom(lane, late, now);
}

// Takes the first ticket after `from` that `lane` may serve, and as many others as fit with none made late.
bool Batcher::GatherFrom(const Lane& lane, Queue& queue, TimePoint now, size_t from) {
  const bool timed = &queue != &placement_.late && &queue != &placement_.bulk;
  const double max_bytes = std::min(
      routes_.max_batch_bytes, lane.endpoint() == nullptr ? kUnlimited : lane.endpoint()->max_payload_bytes);
  int rows = 0;
  int max_rows = lane.backend().batch_size;
  double bytes = 0;
  TimePoint deadline = kNever;
  for (size_t position = from; position < std::min(queue.size(), from + kMaxPassedOver);) {
    const Ticket& next = queue[position];
    const bool fits = batch.empty() || (next.merge_key == batch[0].merge_key &&
                                        rows + next.rows <= std::min(max_rows, next.max_batch_rows) &&
                                        bytes + next.bytes <= max_bytes);
    if (!fits || !allowance_.Permits(lane, next, batch.size(), bytes) || !lane.HasSlotFor(next, now)) {
      ++position;
      continue;
    }
    if (timed) deadline = std::min(deadline, next.deadline);
    if (!batch.empty() && now + lane.timing.Worst(rows + next.rows) >
                              std::max(deadline, now + (1.05 * lane.timing.Worst(batch[0].rows))))
      break;
    rows += next.rows;
    bytes += next.bytes;
    max_rows = std::min(max_rows, next.max_batch_rows);
    batch.push_back(queue.Take(position));
    if (batch[0].merge_key == 0 || rows >= max_rows) break;
  }
  return !batch.empty();
}

// A late ticket that only nodes may take goes before tickets that can still move to an endpoint. Otherwise it
// would wait for as long as the spilling lasts.
bool Batcher::GatherBound(const Lane& lane, TimePoint now) {
  Queue& late = placement_.late;
  if (late.empty() || lane.queue.empty() || allowance_.IsBoundToNodes(lane.queue[0])) return false;
  for (size_t position = 0; position < std::min(late.size(), kMaxPassedOver); ++position) {
    if (allowance_.IsBoundToNodes(late[position])) return GatherFrom(lane, late, now, position);
  }
  return false;
}

// Nodes are paid for anyway, so they take over what would cost money, or be no more accurate, elsewhere.
bool Batcher::TakeOver(const Lane& lane, TimePoint now) {
  return std::ranges::any_of(placement_.lanes, [&](const std::shared_ptr<Lane>& other) {
    if (other->queue.empty()) return false;
    if (other->endpoint() == nullptr && other->backend().accuracy > lane.backend().accuracy) return false;
    const Ticket& first = other->queue[0];
    return lane.Forecast(first, 0, now) <= first.deadline && GatherFrom(lane, other->queue, now);
  });
}

// Under overload every ticket reaches the front with little time left. Each would keep its batch small, and
// so make more of those behind it late.
void Batcher::ShedHurried(Lane& lane, TimePoint now) {
  const int full = lane.backend().batch_size;
  while (lane.queue.size() > 1 && lane.queue[0].merge_key != 0) {
    const double behind = std::min(1.0, lane.queue.load() - lane.queue[0].load);
    if (now + lane.timing.Worst(static_cast<int>(std::lround(behind * full))) <= lane.queue[0].deadline)
      return;
    placement_.Defer(lane.queue.Take(0));
  }
}

// Where each call is billed and a full one costs less for each row, requests spend their slack waiting for
// company.
bool Batcher::WaitsToFill(Lane& lane, TimePoint now) {
  const PlannedEndpoint* endpoint = lane.endpoint();
  const int full = lane.backend().batch_size;
  if (endpoint == nullptr || full == 1 || endpoint->tariff.per_instance || !placement_.late.empty())
    return false;
  const Ticket& first = lane.queue[0];
  const TimePoint last_call = first.deadline - lane.timing.Worst(full) - (0.05 * routes_.slo.latency);
  const bool saves = lane.Price(lane.timing.Mean(full), 0) < 0.9 * full * lane.Price(lane.timing.Mean(1), 0);
  if (!saves || first.merge_key == 0 || lane.queue.load() >= 1 - 1e-6 || now >= last_call) return false;
  lane.review_at = std::min(lane.review_at, last_call);
  return true;
}

// Where among the late to start a batch: with the newest if luck could still have them in time, or else the
// oldest.
size_t Batcher::BestOfLate(const Lane& lane, TimePoint now) const {
  const Queue& late = placement_.late;
  const int full = lane.backend().batch_size;
  if (late.empty() || now + lane.timing.Mean(full) > late[late.size() - 1].deadline) return 0;
  size_t position = late.size() - 1;
  for (int rows = late[position].rows; position > 0 && rows + late[position - 1].rows <= full;) {
    rows += late[--position].rows;
  }
  return position;
}

bool Batcher::BulkIsDue(const Lane& lane, TimePoint now) const {
  const Queue& bulk = placement_.bulk;
  if (bulk.empty()) return false;
  const int full = lane.backend().batch_size;
  // A request that comes next must find a slot, or have time to wait for this one, unless none seems to be
  // coming.
  const bool spare = lane.idle() > 1 || 2 * lane.timing.Worst(full) <= routes_.slo.Usable() ||
                     now - last_arrival_ > 10 * routes_.slo.latency;
  return spare && (bulk.load() >= full || now >= bulk[0].deadline);
}

}  // namespace spillway
