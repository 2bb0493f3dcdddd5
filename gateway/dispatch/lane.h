#pragma once

#include <memory>
#include <vector>

#include "gateway/dispatch/queue.h"
#include "gateway/dispatch/replica.h"
#include "lib/api/inference_service.h"
#include "lib/api/plan.h"
#include "lib/api/statistics.h"

namespace spillway {

struct Backlog;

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

// One back end, with the requests that wait for it. A lane forecasts a request's timing, admits calls, hears
// of their progress and releases them. How it runs them is its own business: the rest of the dispatcher knows
// a lane only by this interface, and never asks what kind it is.
class Lane {
 public:
  // What it means to use the lane, as far as rules outside it care.
  struct Terms {
    bool prepaid = true;          // It costs the same whether it is used or not.
    bool billed_by_call = false;  // Merging two calls saves the price of one.
    bool outside = false;         // A request that goes there leaves the cluster.
    bool sees_credentials = true;
    double max_call_bytes = kUnlimited;
    Seconds cold_start{};  // What a call waits if it has to start an instance.
    Seconds network_delay{};
  };

  // What a call in flight holds of the lane.
  struct Lease {
    std::shared_ptr<Replica> replica;  // Null unless the call goes to one.
    TimePoint started;
    TimePoint due;           // When it should end.
    Seconds shared_until{};  // What EndpointLane had billed each call in flight, when this one started.
    int rows = 0;
    bool cold = false;     // An instance is expected to start for it.
    bool warm_up = false;  // It carries no request, and so runs no inference.
    bool retry = false;    // Its request has failed before, and may be to blame.
    bool suspect = false;  // Its request has failed on a replica, which it may have brought down.
    bool trial = false;    // The replica is on probation.
    Seconds slow_after{};  // The time past which the call counts against its replica.
    uint64_t caller = 0;   // Caller::exact of its first request.
  };

  // What is known of a call that has reached its timeout.
  struct Overdue {
    bool is_awaited = false;  // A client still waits for it.
    bool is_alive = false;    // It has made progress, or its server answers other questions.
    bool could_move = false;  // Its requests would be sent elsewhere if it were cut.
  };

  virtual ~Lane() = default;

  [[nodiscard]] virtual const Backend& backend() const = 0;
  [[nodiscard]] const Terms& terms() const { return terms_; }
  // For Call::endpoint.
  [[nodiscard]] virtual const PlannedEndpoint* endpoint() const { return nullptr; }

  // Forecasting.

  // When `ticket` would be answered at worst, with a load of `ahead` before it and no new instance.
  [[nodiscard]] virtual TimePoint Forecast(const Ticket& ticket, double ahead, TimePoint now) const = 0;
  // How long `rows` take at worst when nothing is before them.
  [[nodiscard]] virtual Seconds TimeWhenIdle(int rows) const = 0;
  // What `ticket` would add to the load of the queue.
  [[nodiscard]] virtual double LoadOf(const Ticket& ticket) const = 0;
  // Whether the lane has anywhere to run `ticket`. Only a ticket that has failed is particular.
  [[nodiscard]] virtual bool Suits(const Ticket& /*ticket*/, TimePoint /*now*/) const { return true; }
  // The rows a second that one call can take.
  [[nodiscard]] virtual double RowsPerSecond() const = 0;

  // Admitting.

  // These take the members of a call out of `backlog`, and return whether they found any: for capacity that
  // is idle, or for a new instance.
  virtual bool GatherForIdle(Backlog& backlog, TimePoint now) = 0;
  virtual bool GatherForCold(Backlog& backlog, TimePoint now) = 0;
  // How many calls to send now to keep instances warm. It is no more than `affordable`.
  [[nodiscard]] virtual int WarmUpsDue(double /*affordable*/, TimePoint /*now*/) const { return 0; }
  // Starts a call. Its `first` member is null if it is a warm-up.
  virtual Lease Admit(int rows, const Ticket* first, TimePoint now) = 0;

  // Calls in flight.

  // Notes that a part of the call's answer has come.
  virtual void NoteProgress(const Lease& /*lease*/, TimePoint /*now*/) {}
  // Whether to wait for the call for another timeout.
  virtual bool KeepsWaiting(const Lease& lease, Overdue overdue, TimePoint now) = 0;
  virtual void Release(const Lease& lease, Outcome outcome, TimePoint now) = 0;
  // What a call that takes `duration` from the gateway's side costs, with an instance to itself.
  [[nodiscard]] virtual double Price(Seconds duration, double bytes) const = 0;
  // The part of its time that a call pays for, which is less where calls share the price of an instance.
  // `now` is when the lane last admitted or released a call.
  [[nodiscard]] virtual double ShareOf(const Lease& /*lease*/, TimePoint /*now*/) const { return 1; }

  // Upkeep.

  // Brings its capacity up to date. Call at `wake_at`.
  virtual void Refresh(TimePoint now) = 0;
  // As Refresh, with whatever else is due once a second.
  virtual void DoChores(const Objective& slo, TimePoint now) = 0;
  // Adds what the planner should know of it.
  virtual void Report(Statistics& statistics, TimePoint now) const = 0;

  // The calls that it could start now, and those that are in flight.
  [[nodiscard]] virtual int idle() const = 0;
  [[nodiscard]] virtual int busy() const = 0;
  // The instances that it believes to be warm.
  [[nodiscard]] virtual int warm() const { return 0; }
  [[nodiscard]] TimePoint wake_at() const { return wake_at_; }

  Queue queue;
  TimePoint review_at = kNever;  // No ticket in the queue is due for review before this.

 protected:
  void WakeAt(TimePoint time) { wake_at_ = time; }
  void SetTerms(const Terms& terms) { terms_ = terms; }

 private:
  Terms terms_;
  TimePoint wake_at_ = kNever;
};

}  // namespace spillway
