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

// One back end, with the requests that wait for it. A lane forecasts when a request would be answered, admits
// calls, is told of their progress and releases them. The rest of the dispatcher uses a lane through this
// interface, without knowing how it runs calls.
class Lane {
 public:
  // The properties of a lane that placement, batching and the cost limit depend on.
  struct Terms {
    bool prepaid = true;           // Whether the lane costs the same used or unused.
    bool billed_by_call = false;   // Whether merging two calls saves the price of one.
    bool outside = false;          // Whether a request that goes there leaves the cluster.
    bool sees_credentials = true;  // Whether clients' credentials are passed on to it.
    // Whether it can tell when a waiting ticket will start. If not, it takes one only at once or not at all
    // once the ticket is at its last chance.
    bool foresees_starts = true;
    // Whether it is another make of server than the replicas, which may refuse a request that they accept.
    bool is_foreign = false;
    Wires wires = Wires::kRest;
    double max_call_bytes = kUnlimited;
    Seconds cold_start{};  // What a call waits if it has to start an instance.
    Seconds network_delay{};
  };

  // What a call in flight holds of the lane.
  struct Lease {
    std::shared_ptr<Replica> replica;  // Null unless the call goes to one.
    TimePoint started;
    TimePoint due;  // When the call should end.
    // EndpointLane's running total of instance time per call, when this call started.
    Seconds shared_until{};
    int rows = 0;
    bool cold = false;     // Whether an instance is expected to start for the call.
    bool warm_up = false;  // Whether the call carries no request, and so runs no inference.
    bool retry = false;    // Whether the first request has failed before, and may be to blame.
    bool suspect = false;  // Whether that request has failed on a replica, and may have crashed it.
    bool trial = false;    // Whether the replica is on probation.
    Seconds slow_after{};  // The time past which the call counts against its replica.
    uint64_t caller = 0;   // Caller::exact of its first request.

    std::shared_ptr<const Work> work;  // Its request's, in a lane that counts tokens.
    uint64_t number = 0;               // Tells it from the lane's other calls.
    TimePoint first_token = kNever;
    int cached_tokens = 0;      // The part of its prompt that the back end is believed to have.
    double counted_tokens = 0;  // What it has been counted for toward a limit on tokens.
  };

  // What is known of a call that has reached its timeout.
  struct Overdue {
    bool is_awaited = false;  // A client still waits for it.
    bool is_alive = false;    // The call has made progress, or its server answers probes.
    bool could_move = false;  // Its requests would be sent elsewhere if it were cut.
  };

  virtual ~Lane() = default;

  [[nodiscard]] virtual const Backend& backend() const = 0;
  [[nodiscard]] const Terms& terms() const { return terms_; }
  // The endpoint that the lane calls, or null for a group on nodes.
  [[nodiscard]] virtual const PlannedEndpoint* endpoint() const { return nullptr; }
  // Its replicas, including those that have left routing and still have calls. An endpoint has none.
  [[nodiscard]] virtual const Replicas& replicas() const;

  // Forecasting.

  // When `ticket` would be answered at worst, with a queue load of `ahead` before it and no new instance.
  [[nodiscard]] virtual TimePoint Forecast(const Ticket& ticket, double ahead, TimePoint now) const = 0;
  // How long `rows` take at worst when nothing is before them. Unlimited if the lane cannot
  // promise to take a ticket over at its last chance.
  [[nodiscard]] virtual Seconds TimeWhenIdle(int rows) const = 0;
  // What `ticket` would add to the load of the queue.
  [[nodiscard]] virtual double LoadOf(const Ticket& ticket) const = 0;
  // Whether the lane has anywhere to run `ticket`. It can be false only for a ticket that must avoid a
  // replica that failed it.
  [[nodiscard]] virtual bool Suits(const Ticket& /*ticket*/, TimePoint /*now*/) const { return true; }
  // What the ticket's tokens would probably cost here. Unlimited unless the lane sells tokens, and would
  // take the ticket now.
  [[nodiscard]] virtual double Quote(const Ticket& /*ticket*/, TimePoint /*now*/) const { return kUnlimited; }
  // The rows a second that one call can take.
  [[nodiscard]] virtual double RowsPerSecond() const = 0;

  // Admitting.

  // Each moves the members of one call to `backlog.next_call`, and returns whether it found any.
  // GatherForIdle gathers for idle capacity, and GatherForCold for a new instance.
  virtual bool GatherForIdle(Backlog& backlog, TimePoint now) = 0;
  virtual bool GatherForCold(Backlog& backlog, TimePoint now) = 0;
  // How many calls to send now to keep instances warm, up to `affordable`.
  [[nodiscard]] virtual int WarmUpsDue(double /*affordable*/, TimePoint /*now*/) const { return 0; }
  // Starts a call. `first` is its first member, or null for a warm-up.
  virtual Lease Admit(int rows, const Ticket* first, TimePoint now) = 0;

  // Calls in flight.

  // Notes that a part of the call's answer has come.
  virtual void NoteProgress(const Lease& /*lease*/, TimePoint /*now*/) {}
  // Notes that the call's first token has come, at `lease.first_token`.
  virtual void NoteFirstToken(const Lease& /*lease*/) {}
  // Whether to wait for the call for another timeout.
  virtual bool KeepsWaiting(const Lease& lease, Overdue overdue, TimePoint now) = 0;
  // Returns the call's time over its profile's, if it was answered and its time means anything.
  virtual std::optional<double> Release(const Lease& lease, Outcome outcome, const Usage& usage,
                                        TimePoint now) = 0;
  // What a call that takes `duration` from the gateway's side costs, with an instance to itself.
  [[nodiscard]] virtual double Price(Seconds duration, double bytes) const = 0;
  // What a call's tokens add to that price: the most that they could within `duration`, and what they did.
  // A null `work` stands for the usual request.
  [[nodiscard]] virtual double MostForTokens(const Work* /*work*/, Seconds /*duration*/) const { return 0; }
  [[nodiscard]] virtual double PriceOfTokens(const Lease& /*lease*/, Outcome /*outcome*/,
                                             const Usage& /*usage*/, TimePoint /*now*/) const {
    return 0;
  }
  // The part of its time that a call pays for, which is less where calls share the price of an instance.
  // `now` is when the lane last admitted or released a call.
  [[nodiscard]] virtual double ShareOf(const Lease& /*lease*/, TimePoint /*now*/) const { return 1; }

  // Upkeep.

  // Brings the lane's capacity up to date. Call at wake_at().
  virtual void Refresh(TimePoint now) = 0;
  // Does what Refresh does, and the rest of the periodic work. Call once a second.
  virtual void DoChores(const Objective& slo, TimePoint now) = 0;
  // Adds to `statistics` what the planner should know of the lane.
  virtual void Report(Statistics& statistics, TimePoint now) const;

  // idle() is the number of calls that the lane could start now, and busy() the number in flight.
  [[nodiscard]] virtual int idle() const = 0;
  [[nodiscard]] virtual int busy() const = 0;
  // The instances that it believes to be warm.
  [[nodiscard]] virtual int warm() const { return 0; }
  [[nodiscard]] TimePoint wake_at() const { return wake_at_; }
  // When the latest call that has been answered was sent.
  [[nodiscard]] TimePoint worked_at() const { return worked_at_; }

  Queue queue;
  TimePoint review_at = kNever;  // No ticket in the queue is due for review before this.

 protected:
  void WakeAt(TimePoint time) { wake_at_ = time; }
  void SetTerms(const Terms& terms) { terms_ = terms; }
  // Call for each call that is released.
  void NoteOutcome(const Lease& lease, Outcome outcome);

 private:
  Terms terms_;
  TimePoint wake_at_ = kNever;
  TimePoint worked_at_;
  double errors_ = 0;  // The share of the lane's recent calls that failed.
};

}  // namespace spillway
