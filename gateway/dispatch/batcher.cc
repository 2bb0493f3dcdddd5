#include "gateway/dispatch/batcher.h"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "gateway/dispatch/tuning.h"

namespace spillway {

bool Batcher::ForIdleSlot() {
  assert(batch_.empty());
  const auto must_leave = [&](const Ticket& ticket) {
    return now_ + lane_.performance.Mean(ticket.rows) >
               ticket.deadline + (routes_.slo.latency - routes_.slo.Usable()) ||
           !allowance_.Permits(lane_, ticket);
  };
  while (!lane_.queue.empty() && must_leave(lane_.queue[0])) placement_.unplaced.Push(lane_.queue.Take(0));
  Queue& late = placement_.late;
  const bool prepaid = lane_.terms().prepaid;
  if (!late.empty()) ShedHurried();
  if (prepaid && GatherBound()) return true;
  if (!lane_.queue.empty()) return !WaitsToFill() && GatherFrom(lane_.queue);

  if (prepaid && TakeOver()) return true;
  const size_t newest = BestOfLate();
  return (newest > 0 && GatherFrom(late, newest)) || GatherFrom(late) ||
         (prepaid && BulkIsDue() && GatherFrom(placement_.bulk));
}

bool Batcher::ForNewInstance() {
  Queue& late = placement_.late;
  if (late.empty()) return false;
  const Seconds cold = lane_.terms().cold_start;
  const int full = lane_.backend().batch_size;
  const Ticket& oldest = late[0];
  const bool saves_it = now_ + cold + lane_.performance.P99(oldest.rows) <= oldest.deadline;
  const bool outlasts = late.load() / full * lane_.performance.Mean(full) >
                        (lane_.starting() + 1) * cold / tuning::kColdStartParts;
  const bool stuck =
      lane_.starting() == 0 &&
      (now_ - oldest.arrived > cold ||
       std::ranges::none_of(placement_.lanes, [](const auto& any) { return any->busy() > 0; }));
  return (saves_it || outlasts || stuck) && GatherFrom(late);
}

// Takes the first ticket after `from` that the lane may serve, and as many others as fit with none made late.
bool Batcher::GatherFrom(Queue& queue, size_t from) {
  if (queue.empty()) return false;
  // At the cost limit, every arrival would otherwise look through the late tickets in vain.
  if (!lane_.terms().prepaid && allowance_.Affordable(lane_, 0) < 1) return false;
  const bool timed = &queue != &placement_.late && &queue != &placement_.bulk;
  const double max_bytes = std::min(routes_.max_batch_bytes, lane_.terms().max_call_bytes);
  int rows = 0;
  int max_rows = lane_.backend().batch_size;
  double bytes = 0;
  TimePoint deadline = kNever;
  for (size_t position = from; position < std::min(queue.size(), from + tuning::kMaxPassedOver);) {
    const Ticket& next = queue[position];
    const bool fits = batch_.empty() || (next.merge_key == batch_[0].merge_key &&
                                         rows + next.rows <= std::min(max_rows, next.max_batch_rows) &&
                                         bytes + next.bytes <= max_bytes);
    if (!fits || !allowance_.Permits(lane_, next, batch_.size(), bytes) || !lane_.HasSlotFor(next, now_)) {
      ++position;
      continue;
    }
    if (timed) deadline = std::min(deadline, next.deadline);
    if (!batch_.empty() &&
        now_ + lane_.performance.P99(rows + next.rows) >
            std::max(deadline, now_ + (tuning::kSlowerForCompany * lane_.performance.P99(batch_[0].rows))))
      break;
    rows += next.rows;
    bytes += next.bytes;
    max_rows = std::min(max_rows, next.max_batch_rows);
    batch_.push_back(queue.Take(position));
    if (batch_[0].merge_key == 0 || rows >= max_rows) break;
  }
  return !batch_.empty();
}

// A late ticket that only nodes may take goes before tickets that can still move to an endpoint. Otherwise it
// would wait for as long as the spilling lasts.
bool Batcher::GatherBound() {
  Queue& late = placement_.late;
  if (late.empty() || lane_.queue.empty() || allowance_.IsBoundToNodes(lane_.queue[0])) return false;
  for (size_t position = 0; position < std::min(late.size(), tuning::kMaxPassedOver); ++position) {
    if (allowance_.IsBoundToNodes(late[position])) return GatherFrom(late, position);
  }
  return false;
}

// Gathers from another lane's queue. Nodes are paid for anyway, so they take over tickets that would cost
// money, or be answered no more accurately, where they wait.
bool Batcher::TakeOver() {
  return std::ranges::any_of(placement_.lanes, [&](const std::shared_ptr<Lane>& other) {
    if (other->queue.empty()) return false;
    if (other->terms().prepaid && other->backend().accuracy > lane_.backend().accuracy) return false;
    const Ticket& first = other->queue[0];
    return lane_.Forecast(first, 0, now_) <= first.deadline && GatherFrom(other->queue);
  });
}

// Moves to `late` the tickets at the front that have no time left for a large batch. Under overload every
// ticket reaches the front with little time left, and a small batch for each would make more of those
// behind it late.
void Batcher::ShedHurried() {
  const int full = lane_.backend().batch_size;
  while (lane_.queue.size() > 1 && lane_.queue[0].merge_key != 0) {
    const double behind = std::min(1.0, lane_.queue.load() - lane_.queue[0].load);
    if (now_ + lane_.performance.P99(static_cast<int>(std::lround(behind * full))) <= lane_.queue[0].deadline)
      return;
    placement_.Defer(lane_.queue.Take(0));
  }
}

// Whether to delay the call so that more requests can join it. Requests spend their slack this way where each
// call is billed and a full one costs less for each row.
bool Batcher::WaitsToFill() {
  const int full = lane_.backend().batch_size;
  if (!lane_.terms().billed_by_call || full == 1 || !placement_.late.empty()) return false;
  const Ticket& first = lane_.queue[0];
  const TimePoint last_call =
      first.deadline - lane_.performance.P99(full) - (tuning::kFillMargin * routes_.slo.latency);
  const bool saves = lane_.Price(lane_.performance.Mean(full), 0) <
                     tuning::kFullCallPrice * full * lane_.Price(lane_.performance.Mean(1), 0);
  if (!saves || first.merge_key == 0 || lane_.queue.load() >= 1 - 1e-6 || now_ >= last_call) return false;
  lane_.review_at = std::min(lane_.review_at, last_call);
  return true;
}

// Returns the position in `late` at which to start a batch: among the newest tickets if a quick call could
// still have them in time, or else at the oldest.
size_t Batcher::BestOfLate() const {
  const Queue& late = placement_.late;
  const int full = lane_.backend().batch_size;
  if (late.empty() || now_ + lane_.performance.Mean(full) > late[late.size() - 1].deadline) return 0;
  size_t position = late.size() - 1;
  for (int rows = late[position].rows; position > 0 && rows + late[position - 1].rows <= full;) {
    rows += late[--position].rows;
  }
  return position;
}

bool Batcher::BulkIsDue() const {
  const Queue& bulk = placement_.bulk;
  if (bulk.empty()) return false;
  const int full = lane_.backend().batch_size;
  // Bulk work may take the slot only if the next ordinary request would find another slot, would have time to
  // wait for this one, or does not seem to be coming.
  const bool spare = lane_.idle() > 1 || 2 * lane_.performance.P99(full) <= routes_.slo.Usable() ||
                     now_ - last_arrival_ > tuning::kQuietObjectives * routes_.slo.latency;
  return spare && (bulk.load() >= full || now_ >= bulk[0].deadline);
}

}  // namespace spillway
