#pragma once

#include <vector>

#include "gateway/dispatch/lane.h"
#include "gateway/dispatch/learnt_performance.h"

namespace spillway {

// A lane of slots, each of which runs one batch at a time. Its queue's load counts in full batches. Batcher
// chooses the batches, and ReplicaLane and EndpointLane say where slots come from.
class BatchLane : public Lane {
 public:
  [[nodiscard]] TimePoint Forecast(const Ticket& ticket, double ahead, TimePoint now) const final;
  [[nodiscard]] Seconds TimeWhenIdle(int rows) const final { return performance.P99(rows); }
  [[nodiscard]] double LoadOf(const Ticket& ticket) const final;
  [[nodiscard]] double RowsPerSecond() const final;
  bool GatherForIdle(Backlog& backlog, TimePoint now) final;
  bool GatherForCold(Backlog& backlog, TimePoint now) final;
  Lease Admit(int rows, const Ticket* first, TimePoint now) final;
  std::optional<double> Release(const Lease& lease, Outcome outcome, const Usage& usage, TimePoint now) final;
  void DoChores(const Objective& slo, TimePoint now) final;
  void Report(Statistics& statistics, TimePoint now) const override;
  [[nodiscard]] int busy() const final { return static_cast<int>(due_.size()); }

  // Whether an idle slot may take `ticket`.
  [[nodiscard]] virtual bool HasSlotFor(const Ticket& /*ticket*/, TimePoint /*now*/) const { return true; }
  // The number of calls in flight that wait for a cold start.
  [[nodiscard]] virtual int starting() const { return 0; }

  LearntPerformance performance;

 private:
  // Whether a call could have a new instance.
  [[nodiscard]] virtual bool CanGrow() const { return false; }
  // The value to report as Correction::ceiling.
  [[nodiscard]] virtual std::optional<int> ceiling() const { return std::nullopt; }
  // Occupy takes a slot for a call, and Vacate gives it back.
  virtual void Occupy(Lease& lease, const Ticket* first) = 0;
  virtual void Vacate(const Lease& lease, Outcome outcome, TimePoint now) = 0;

  std::vector<TimePoint> due_;  // When each call in flight should end, in order.
  TimePoint last_used_;
};

}  // namespace spillway
