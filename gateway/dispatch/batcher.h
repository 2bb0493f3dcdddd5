#pragma once

#include <vector>

#include "gateway/dispatch/placement.h"

namespace spillway {

// Chooses which waiting tickets go together in a lane's next call.
class Batcher {
 public:
  Batcher(const Routes& routes, const Allowance& allowance, Placement& placement)
      : routes_(routes), allowance_(allowance), placement_(placement) {}

  // Notes a request that has a deadline.
  void Arrived(TimePoint now) { last_arrival_ = now; }

  // These return whether they have filled `batch`: with the most useful one for an idle slot of `lane`,
  bool GatherForIdle(Lane& lane, TimePoint now);
  // or with late tickets that are worth a new instance.
  bool GatherForCold(const Lane& lane, TimePoint now);

  std::vector<Ticket> batch;  // Must be empty before either.

 private:
  bool GatherFrom(const Lane& lane, Queue& queue, TimePoint now, size_t from = 0);
  bool GatherBound(const Lane& lane, TimePoint now);
  bool TakeOver(const Lane& lane, TimePoint now);
  void ShedHurried(Lane& lane, TimePoint now);
  bool WaitsToFill(Lane& lane, TimePoint now);
  [[nodiscard]] size_t BestOfLate(const Lane& lane, TimePoint now) const;
  [[nodiscard]] bool BulkIsDue(const Lane& lane, TimePoint now) const;

  const Routes& routes_;
  const Allowance& allowance_;
  Placement& placement_;
  TimePoint last_arrival_;
};

}  // namespace spillway
