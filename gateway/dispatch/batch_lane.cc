#include "gateway/dispatch/batch_lane.h"

#include <algorithm>
#include <cassert>
#include <cmath>

#include "gateway/dispatch/batcher.h"

#include "gateway/dispatch/tuning.h"

namespace spillway {

bool BatchLane::GatherForIdle(Backlog& backlog, TimePoint now) {
  return idle() > 0 && Batcher(*this, backlog, now).ForIdleSlot();
}

bool BatchLane::GatherForCold(Backlog& backlog, TimePoint now) {
  return CanGrow() && Batcher(*this, backlog, now).ForNewInstance();
}

Lane::Lease BatchLane::Admit(int rows, const Ticket* first, TimePoint now) {
  Lease lease{.started = now, .due = now + performance.Mean(rows), .rows = rows, .warm_up = first == nullptr};
  if (first != nullptr) {
    lease.retry = first->failures > 0;
    lease.suspect = first->replica_failures > 0;
    lease.caller = first->caller.exact;
  }
  Occupy(lease, first);
  if (lease.cold) lease.due += terms().cold_start;
  due_.insert(std::ranges::upper_bound(due_, lease.due), lease.due);
  last_used_ = now;
  return lease;
}

std::optional<double> BatchLane::Release(const Lease& lease, Outcome outcome, const Usage& /*usage*/,
                                         TimePoint now) {
  assert(std::ranges::binary_search(due_, lease.due));
  due_.erase(std::ranges::lower_bound(due_, lease.due));
  const Seconds took = now - lease.started;
  const Seconds cold_start = terms().cold_start;
  const bool was_cold =
      lease.cold || (cold_start > 0s && took > performance.P99(lease.rows) + (cold_start / 2));
  NoteOutcome(lease, outcome);
  Vacate(lease, outcome, now);
  if (outcome != Outcome::kAnswered || lease.warm_up || was_cold) return std::nullopt;
  // One sick replica says nothing of how fast the others are.
  if (!lease.replica || !lease.replica->health.is_suspected())
    performance.Learn(lease.rows, lease.started, now);
  return (took + tuning::kUnnoticedTime) /
         (performance.ProfiledMean(lease.rows) + terms().network_delay + tuning::kUnnoticedTime);
}

TimePoint BatchLane::Forecast(const Ticket& ticket, double ahead, TimePoint now) const {
  if (idle() > 0) return now + performance.P99(ticket.rows);

  const int full = backend().batch_size;
  const Seconds batch_time = performance.Mean(full);
  const Seconds p99 = performance.P99(full);
  // A call that is long overdue may be hung, and a slot that frees after the deadline is of no use.
  const auto first = std::ranges::lower_bound(due_, now - p99);
  const auto slots = std::upper_bound(first, due_.end(), ticket.deadline) - first;
  if (slots == 0) return kNever;

  const auto [rounds, slot] = std::div(static_cast<int64_t>(ahead + 1e-6), slots);
  const TimePoint start = std::max(now, first[slot]) + (static_cast<double>(rounds) * batch_time);
  // Other tickets may fill this one's batch while it waits. The calls before it vary in length too, though
  // many slots even that out.
  const double doubt = std::sqrt(static_cast<double>(rounds + 1) / static_cast<double>(slots)) / 2;
  const int rows = ticket.merge_key == 0 ? ticket.rows : std::max(ticket.rows, full);
  return start + (doubt * (p99 - batch_time)) + performance.P99(rows);
}

double BatchLane::LoadOf(const Ticket& ticket) const {
  const int full = backend().batch_size;
  bool has_company = queue.empty();
  for (size_t back = 1; back <= std::min(tuning::kNeighbours, queue.size()) && !has_company; ++back) {
    has_company = queue[queue.size() - back].merge_key == ticket.merge_key;
  }
  if (ticket.merge_key != 0 && has_company) return static_cast<double>(ticket.rows) / full;
  return performance.Mean(ticket.rows) / performance.Mean(full);
}

double BatchLane::RowsPerSecond() const {
  const int full = backend().batch_size;
  return full / performance.Mean(full).count();
}

void BatchLane::DoChores(const Objective& slo, TimePoint now) {
  Refresh(now);
  if (now - last_used_ > tuning::kUnusedFor && performance.P99(1) > tuning::kWellInTime * slo.Usable())
    performance.Forgive();
}

void BatchLane::Report(Statistics& statistics, TimePoint now) const {
  Lane::Report(statistics, now);
  if (performance.has_learnt() || ceiling())
    (statistics.corrections[backend().name] = performance.correction()).ceiling = ceiling();
}

}  // namespace spillway
