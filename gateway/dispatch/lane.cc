#include "gateway/dispatch/lane.h"

#include <algorithm>
#include <cmath>

namespace spillway {

void Rest::Failed(TimePoint now) {
  if (now < until_) return;  // Calls that were in flight together are one failure.
  until_ = now + next_;
  next_ = std::min<Seconds>(2 * next_, 10s);
}

Lane::Lease Lane::Acquire(int rows, const Ticket* first, TimePoint now) {
  Lease lease{.started = now, .due = now + timing.Mean(rows), .rows = rows, .warm_up = first == nullptr};
  if (first != nullptr) {
    lease.retry = first->failures > 0;
    lease.suspect = first->replica_failures > 0;
    lease.caller = first->caller.exact;
  }
  Occupy(lease, first);
  if (lease.cold) lease.due += backend().startup;
  due_.insert(std::ranges::upper_bound(due_, lease.due), lease.due);
  last_used_ = now;
  return lease;
}

void Lane::Release(const Lease& lease, Outcome outcome, TimePoint now) {
  due_.erase(std::ranges::lower_bound(due_, lease.due));
  const Seconds took = now - lease.started;
  const bool was_cold =
      endpoint() != nullptr &&
      (lease.cold || (backend().startup > 0s && took > timing.Worst(lease.rows) + (backend().startup / 2)));
  constexpr double kCallsRemembered = 32;
  if (IsFailure(outcome) || errors_ > 1e-6)
    errors_ += ((IsFailure(outcome) ? 1 : 0) - errors_) / kCallsRemembered;
  if (outcome == Outcome::kAnswered) worked_at_ = std::max(worked_at_, lease.started);
  Vacate(lease, outcome, now);
  // One sick replica says nothing of how fast the others are.
  const bool is_typical = !was_cold && !(lease.replica && lease.replica->health.is_suspected());
  if (outcome == Outcome::kAnswered && !lease.warm_up && is_typical)
    timing.Learn(lease.rows, lease.started, now);
}

TimePoint Lane::Forecast(const Ticket& ticket, double ahead, TimePoint now) const {
  if (idle() > 0) return now + timing.Worst(ticket.rows);

  const int full = backend().batch_size;
  const Seconds turn = timing.Mean(full);
  const Seconds worst = timing.Worst(full);
  // A call that is long overdue may be hung, and a slot that frees after the deadline is of no use.
  const auto first = std::ranges::lower_bound(due_, now - worst);
  const auto slots = std::upper_bound(first, due_.end(), ticket.deadline) - first;
  if (slots == 0) return kNever;

  const auto [rounds, slot] = std::div(static_cast<int64_t>(ahead + 1e-6), slots);
  const TimePoint start = std::max(now, first[slot]) + (static_cast<double>(rounds) * turn);
  // Others may fill its batch while it waits. The calls before it vary too, though many slots even that out.
  const double doubt = std::sqrt(static_cast<double>(rounds + 1) / static_cast<double>(slots)) / 2;
  const int rows = ticket.merge_key == 0 ? ticket.rows : std::max(ticket.rows, full);
  return start + (doubt * (worst - turn)) + timing.Worst(rows);
}

double Lane::LoadOf(const Ticket& ticket) const {
  constexpr size_t kNeighbours = 8;
  const int full = backend().batch_size;
  bool has_company = queue.empty();
  for (size_t back = 1; back <= std::min(kNeighbours, queue.size()) && !has_company; ++back) {
    has_company = queue[queue.size() - back].merge_key == ticket.merge_key;
  }
  if (ticket.merge_key != 0 && has_company) return static_cast<double>(ticket.rows) / full;
  return timing.Mean(ticket.rows) / timing.Mean(full);
}

}  // namespace spillway
