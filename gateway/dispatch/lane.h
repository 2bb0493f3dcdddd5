#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gateway/dispatch/queue.h"
#include "gateway/dispatch/replica_health.h"
#include "gateway/dispatch/timing.h"
#include "lib/api/plan.h"

namespace spillway {

// How a call ended.
enum class Outcome : uint8_t {
  kAnswered,
  kRejected,   // The back end blames the request, or its reply cannot be split. Members retry alone.
  kFailed,     // The call was cut, hung or met no working server, and may have run.
  kThrottled,  // An endpoint has no instance for it.
  kErrored,    // The server ran it and failed, which may be the fault of either.
  kLimited,    // The server answered 429, most likely for a quota of this caller's.
  kUnreached,  // No server got it.
};

// Whether the back end may be to blame.
inline bool IsFailure(Outcome outcome) {
  return outcome == Outcome::kFailed || outcome == Outcome::kErrored || outcome == Outcome::kUnreached;
}

// Keeps something that fails out of use, for longer each time.
class Rest {
 public:
  void Failed(TimePoint now);
  void Worked() { next_ = kShortest; }
  [[nodiscard]] TimePoint until() const { return until_; }

 private:
  static constexpr Seconds kShortest = 100ms;
  TimePoint until_;
  Seconds next_ = kShortest;
};

struct Replica : std::enable_shared_from_this<Replica> {
  std::string address;
  int busy = 0;
  int suspects = 0;  // Of those calls, the ones whose request may have brought down another replica.
  bool routed = true;
  bool stuck = false;      // Its calls are long overdue, while its peers answer.
  bool limited = false;    // Its last answer was 429.
  TimePoint silent_since;  // When it last ended a call, or got one while it was idle.
  Rest rest;               // For taking no connection.
  ReplicaHealth health;
};

// One back end: its slots, each of which runs one call at a time, and the requests that wait for them.
// ReplicaLane and EndpointLane say where slots come from.
class Lane {
 public:
  // A slot in use.
  struct Lease {
    std::shared_ptr<Replica> replica;  // On nodes.
    TimePoint started;
    TimePoint due;
    Seconds shared_until{};  // What EndpointLane had billed each call in flight, when it started.
    int rows = 0;
    bool cold = false;
    bool warm_up = false;  // It carries no request, and so runs no inference.
    bool retry = false;    // Its request has failed before, and may be to blame.
    bool suspect = false;  // It did so on a replica.
    bool trial = false;    // The replica is on probation.
    Seconds slow_after{};  // On nodes, the time past which the call counts against its replica.
    uint64_t caller = 0;   // Caller::exact of its first request.
  };

  virtual ~Lane() = default;

  [[nodiscard]] virtual const Backend& backend() const = 0;
  [[nodiscard]] virtual const PlannedEndpoint* endpoint() const { return nullptr; }
  [[nodiscard]] virtual int idle() const = 0;
  // What a call that takes `duration` from the gateway's side costs, with an instance to itself.
  [[nodiscard]] virtual double Price(Seconds duration, double bytes) const = 0;
  // The part of its time that a call pays for, which is less where calls share the price of an instance.
  // `now` is when it was last acquired or released.
  [[nodiscard]] virtual double ShareOf(const Lease& /*lease*/, TimePoint /*now*/) const { return 1; }
  // Whether the lane has anywhere to run `ticket`, and whether such a slot is idle. Only a ticket that has
  // failed is particular.
  [[nodiscard]] virtual bool Suits(const Ticket& /*ticket*/, TimePoint /*now*/) const { return true; }
  [[nodiscard]] virtual bool HasSlotFor(const Ticket& /*ticket*/, TimePoint /*now*/) const { return true; }
  // Whether a call could have a new instance.
  [[nodiscard]] virtual bool CanGrow() const { return false; }
  // Cold calls in flight.
  [[nodiscard]] virtual int starting() const { return 0; }
  // How many calls to send at once, now, to keep instances warm. It is no more than `affordable`.
  [[nodiscard]] virtual int WarmUpsDue(double /*affordable*/, TimePoint /*now*/) const { return 0; }
  [[nodiscard]] virtual std::optional<int> ceiling() const { return std::nullopt; }
  // Brings the slots up to date. It is due at `wake_at`, and about once a second.
  virtual void Refresh(TimePoint now) = 0;

  // Takes an idle slot, or else a new instance, for a call whose `first` member is null if it is a warm-up.
  Lease Acquire(int rows, const Ticket* first, TimePoint now);
  void Release(const Lease& lease, Outcome outcome, TimePoint now);

  // When `ticket` would be answered at worst, if it had `ahead` full batches before it and got no new
  // instance.
  [[nodiscard]] TimePoint Forecast(const Ticket& ticket, double ahead, TimePoint now) const;
  // The part of a full batch's time that `ticket` would add to the queue.
  [[nodiscard]] double LoadOf(const Ticket& ticket) const;
  [[nodiscard]] int busy() const { return static_cast<int>(due_.size()); }
  [[nodiscard]] TimePoint wake_at() const { return wake_at_; }
  [[nodiscard]] TimePoint last_used() const { return last_used_; }
  // When the latest call that has been answered was sent.
  [[nodiscard]] TimePoint worked_at() const { return worked_at_; }
  // The share of its last few dozen calls that failed.
  [[nodiscard]] double errors() const { return errors_; }

  Timing timing;
  Queue queue;
  TimePoint review_at = kNever;  // No ticket in the queue is due before.

 protected:
  void WakeAt(TimePoint time) { wake_at_ = time; }

 private:
  virtual void Occupy(Lease& lease, const Ticket* first) = 0;
  virtual void Vacate(const Lease& lease, Outcome outcome, TimePoint now) = 0;

  std::vector<TimePoint> due_;  // When each call in flight should end, in order.
  TimePoint wake_at_ = kNever;
  TimePoint last_used_;
  TimePoint worked_at_;
  double errors_ = 0;
};

}  // namespace spillway
