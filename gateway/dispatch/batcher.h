#pragma once

#include "gateway/dispatch/backlog.h"
#include "gateway/dispatch/batch_lane.h"

namespace spillway {

// Chooses which waiting tickets go together in one call of a lane, and moves them to Backlog::next_call.
class Batcher {
 public:
  Batcher(BatchLane& lane, Backlog& backlog, TimePoint now)
      : lane_(lane),
        routes_(backlog.routes),
        allowance_(backlog.allowance),
        placement_(backlog.placement),
        batch_(backlog.next_call),
        last_arrival_(backlog.last_arrival),
        now_(now) {}

  // Gathers the most useful batch for an idle slot. Returns false if there is none.
  bool ForIdleSlot();
  // Gathers late tickets, if they are worth a cold start. Returns false if not.
  bool ForNewInstance();

 private:
  bool GatherFrom(Queue& queue, size_t from = 0);
  bool GatherBound();
  bool TakeOver();
  void ShedHurried();
  bool WaitsToFill();
  [[nodiscard]] size_t BestOfLate() const;
  [[nodiscard]] bool BulkIsDue() const;

  BatchLane& lane_;
  const Routes& routes_;
  const Allowance& allowance_;
  Placement& placement_;
  std::vector<Ticket>& batch_;
  TimePoint last_arrival_;
  TimePoint now_;
};

}  // namespace spillway
