#pragma once

#include <span>
#include <string_view>

#include "gateway/dispatch/backlog.h"
#include "gateway/dispatch/meter.h"
#include "gateway/dispatch/retries.h"
#include "gateway/dispatch/sequences.h"
#include "lib/api/statistics.h"

namespace spillway {

// One call for the Sink to make. Its pointers and views are valid only until Sink::Send returns.
struct Call {
  CallId id = 0;  // Small, and reused once the call is complete.
  const Backend* backend = nullptr;
  const PlannedEndpoint* endpoint = nullptr;  // Set if the back end is an endpoint.
  std::string_view address;                   // Set if it is a replica.
  std::span<const Ticket> members;            // Empty for a call that only keeps an instance warm.
  int rows = 0;
  bool cold = false;  // Whether an instance is expected to start for it.
  // Each time that this much time has passed, ask Dispatcher::KeepsWaiting. If it returns false, complete the
  // call as failed.
  Seconds timeout{kUnlimited};
  Seconds paid_for{kUnlimited};  // How long it may run before Dispatcher::CanPay has to find more money.
  // Whether the call tests an ejected replica. A trial fails at its first timeout.
  bool is_trial = false;
};

// How a request ended.
enum class Verdict : uint8_t {
  kReply,  // Pass on its part of the outcome of the call that is being completed, good or bad.
  kQueueFull,
  kWaitedTooLong,
  kCostLimit,  // kQueueFull or kWaitedTooLong, while the spending limit keeps the endpoints closed.
};

// Decides for each request of one service where and when it runs, and with which others.
// Placement, the lanes, Allowance, Split, Retries and Sequences have the rules.
//
// Does no I/O and reads no clock; `now` must never go back. For one thread.
class Dispatcher {
 public:
  // Carries out the dispatcher's decisions. Its methods must not call back into the dispatcher.
  class Sink {
   public:
    virtual ~Sink() = default;
    // Each call must be completed exactly once. A request that may be merged can be in two calls at once.
    virtual void Send(const Call& call) = 0;
    // Called exactly once for each request that was not cancelled.
    virtual void Finish(RequestId request, Verdict verdict) = 0;
  };

  // `pod` names its seat.
  Dispatcher(Sink& sink, TimePoint now, std::string pod = "")
      : sink_(sink), spend_(routes_, std::move(pod), now), meter_(now), now_(now), next_chores_(now) {}
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  // Calls in flight run to their end, and waiting requests go by the new routes.
  void SetRoutes(Routes routes, TimePoint now);
  void Submit(const Request& request, TimePoint now);
  // Returns the call's price.
  double Complete(CallId call, Outcome outcome, TimePoint now, const Usage& usage = {});
  // Drops a request whose client has gone. If it is already in a call, that runs on.
  // Returns whether the request has missed the objective: it was late already, or could only have been.
  bool Cancel(RequestId request, TimePoint now);
  // Counts a request that was refused for lack of room before it could be submitted.
  void NoteTurnedAway(TimePoint now);
  // Counts as demand the rows that have gone to replicas outside any call, on streams that stay open.
  void NoteStreamed(int rows, TimePoint now);
  // Notes that more of a call's answer has gone to its client, so that no other call can give that answer.
  void NoteProgress(CallId call, TimePoint now);
  // Notes that the first token of a streamed answer has gone to its client.
  void NoteFirstToken(CallId call, TimePoint now);
  // Whether the cost limit lets a call go on. Ask about once a second, and cut it if not.
  bool CanPay(CallId call, TimePoint now) { return allowance_.Extend(flights_[call], now); }
  // Whether to wait for a call for another timeout. `is_alive` is true if the call made progress during the
  // last timeout, or if its replica still answers probes.
  bool KeepsWaiting(CallId call, bool is_alive, TimePoint now);

  // The record of which callers the replicas accept. Update it before completing the call that showed this.
  [[nodiscard]] Callers& callers() { return callers_; }
  // Hear merges in the spending accounts that another gateway knows. Accounts returns those known here.
  void Hear(const Spending& spending, TimePoint now);
  [[nodiscard]] const Spending& Accounts(TimePoint now) { return spend_.Report(allowance_.held(), now); }
  // Counts the price of a call that was made without the dispatcher.
  void Charge(double price, TimePoint now);

  // When Advance is next due. Any other call may change it.
  [[nodiscard]] TimePoint NextWake() const;
  void Advance(TimePoint now);

  // Returns the statistics from the Unix second `since` on, for the last hour at most.
  [[nodiscard]] Statistics Report(int64_t since, TimePoint now);
  [[nodiscard]] size_t waiting() const { return placement_.waiting() + sequences_.waiting(); }
  // Whether requests are waiting that no back end can answer in time.
  [[nodiscard]] bool has_late() const { return !placement_.late.empty(); }
  // The name of a group and the address of a replica of it that has `wires`, sound if any is. Both are empty
  // if there is none.
  [[nodiscard]] std::pair<std::string, std::string> AnyReplica(Wires wires = Wires::kBoth) const;
  // The addresses of the replicas that are Ready, or have calls or open sequences. See Statistics::in_use.
  [[nodiscard]] std::set<std::string> ReplicasInUse() const;
  // The instances believed to be warm, over all endpoints.
  [[nodiscard]] int warm() const;

 private:
  [[nodiscard]] bool AtCostLimit() const;
  [[nodiscard]] bool IsOverdue(const Ticket& ticket) const;
  void Pump();
  void Launch(const std::shared_ptr<Lane>& lane, std::optional<CallId> twin = std::nullopt);
  void Hedge();
  void Enqueue(const Ticket& ticket);
  void Conclude(const Ticket& ticket, const Flight& flight, Outcome outcome, const Usage& usage);
  void CountTokens(const Flight& flight, const Usage& usage);
  void CountMiss(TimePoint arrived);
  void Refuse(const Ticket& ticket, Verdict verdict);
  void Tick(TimePoint now);
  void DoChores();

  Sink& sink_;
  Routes routes_;
  Callers callers_{routes_};
  SpendLimit spend_;
  Split split_{routes_};
  Allowance allowance_{routes_, callers_, split_, spend_};
  AnswerLengths lengths_;
  Placement placement_{routes_, allowance_, split_, lengths_};
  Backlog backlog_{routes_, allowance_, placement_};
  Sequences sequences_{routes_, allowance_, placement_};
  Retries retries_{allowance_, split_, placement_};
  Flights flights_;
  Meter meter_;
  TimePoint now_;
  TimePoint next_chores_;
  int largest_batch_ = 1;
  // Until this time, the planner is asked to keep a replica for requests that no endpoint may take.
  TimePoint replica_wanted_until_;
  TimePoint asleep_until_;  // When a service that scales to nothing last had no Ready replica.
  double row_bytes_ = 0;    // The size of a row in the last request. A warm-up is taken to be as large.
};

}  // namespace spillway
