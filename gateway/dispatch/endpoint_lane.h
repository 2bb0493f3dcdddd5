#pragma once

#include <deque>

#include "gateway/dispatch/batch_lane.h"
#include "gateway/dispatch/routes.h"

namespace spillway {

// A serverless endpoint. No provider says which instances are warm, so its slots are a belief: a call goes to
// the most recently used idle instance, starts a new one if there is none, and an instance that stays idle
// for the pool's idle lifetime is gone.
//
// Instances stay warm only if they are called all at once, so the first dispatcher does that for all. It
// leaves the others' parts to them, and they take those to be warm.
class EndpointLane final : public BatchLane {
 public:
  void Update(const PlannedEndpoint& endpoint, Part part = {});

  [[nodiscard]] const Backend& backend() const override { return endpoint_; }
  [[nodiscard]] const PlannedEndpoint* endpoint() const override { return &endpoint_; }
  [[nodiscard]] int idle() const override;
  [[nodiscard]] double Price(Seconds duration, double bytes) const override;
  [[nodiscard]] double ShareOf(const Lease& lease, TimePoint now) const override;
  [[nodiscard]] int warm() const override { return (idle() + busy() - starting_) / endpoint_.concurrency; }
  bool KeepsWaiting(const Lease& lease, Overdue overdue, TimePoint now) override;
  [[nodiscard]] int starting() const override { return starting_; }
  [[nodiscard]] int WarmUpsDue(double affordable, TimePoint now) const override;
  void Refresh(TimePoint now) override;

 private:
  [[nodiscard]] bool CanGrow() const override { return !resting_ && OwnIdle() == 0 && busy() < MaxSlots(); }
  [[nodiscard]] std::optional<int> ceiling() const override;
  void Occupy(Lease& lease, const Ticket* first) override;
  void Vacate(const Lease& lease, Outcome outcome, TimePoint now) override;
  // The most calls at once: those that are `granted`, or fewer after failures or throttling.
  [[nodiscard]] int SlotsOf(int granted) const;
  [[nodiscard]] int MaxSlots() const {
    return SlotsOf(part_.Of(endpoint_.max_instances * endpoint_.concurrency));
  }
  // The idle slots that are not kept for other dispatchers.
  [[nodiscard]] int OwnIdle() const;
  // Brings `shared_` and `instances_` up to date when the number of calls in flight changes.
  void Share(int calls_before, int calls, TimePoint now);

  PlannedEndpoint endpoint_;
  Part part_;
  std::deque<TimePoint> idle_;  // When each idle slot was last used, oldest first.
  int starting_ = 0;

  // The most instances that can be busy, if the provider fills one before it starts another.
  int instances_ = 0;
  Seconds shared_{};  // The instance time that a call would have paid for, had it always been in flight.
  TimePoint shared_at_;

  Backoff rest_;  // Keeps a failing or throttled endpoint out of use.
  bool resting_ = false;
  int failures_in_a_row_ = 0;
  TimePoint request_failed_at_{Seconds(-kUnlimited)};
  std::optional<int> throttled_at_;  // The slots in use when the provider last refused another.
  TimePoint last_throttled_;
  bool heeding_throttle_ = false;  // Whether slots are capped at `throttled_at_`.
};

}  // namespace spillway
