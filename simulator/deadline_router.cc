#include <deque>
#include <random>

#include "gateway/dispatch/balancer.h"
#include "lib/api/seats.h"
#include "simulator/router.h"

namespace spillway::simulator {
namespace {

// How often gateways hear each other's rates and accounts.
constexpr Seconds kProbeInterval = 250ms;
constexpr int kProbesPerExchange = 4;

// One gateway. It joins when the plan first asks for it, and stays when it no longer dispatches.
struct Seat final : Dispatcher::Sink {
  Seat(Dispatcher::Sink& service, CallId number, TimePoint now)
      : sink(service),
        index(number),
        name(number == 0 ? "" : std::format("gateway-{}", number)),
        dispatcher(*this, now, name) {}

  // Each seat numbers its own calls.
  void Send(const Call& call) override {
    Call numbered = call;
    numbered.id = (call.id * kMaxDispatchers) + index;
    sink.Send(numbered);
  }
  void Finish(RequestId request, Verdict verdict) override { sink.Finish(request, verdict); }

  Dispatcher::Sink& sink;
  CallId index;
  std::string name;
  Dispatcher dispatcher;
  Balancer balancer{name};
  TimePoint wake = kNever;
};

class DeadlineRouter final : public Router {
 public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a simulation must be repeatable.
  DeadlineRouter(Dispatcher::Sink& sink, Seconds cpu, TimePoint now)
      : sink_(sink), cpu_(cpu), reported_at_(now) {
    seats_.emplace_back(sink, 0, now);
  }

  void SetRoutes(Routes routes, TimePoint now) override {
    while (std::ssize(seats_) < routes.plan.dispatchers) {
      routes.spending = seats_[0].dispatcher.Accounts(now);  // As the operator stores it.
      seats_.emplace_back(sink_, seats_.size(), now);
      next_probe_ = now;
    }
    std::vector<std::string> names;
    for (const Seat& seat : seats_) routes.gateways[names.emplace_back(seat.name)] = true;
    const Shares shares(routes, names);
    for (Seat& seat : seats_) {
      Routes own = shares.For(seat.name, routes);
      own.gateways.erase(seat.name);
      seat.balancer.SetShares(shares);
      Use(seat, [&](Dispatcher& dispatcher) { dispatcher.SetRoutes(std::move(own), now); });
    }
  }

  void Submit(const Request& request, TimePoint now) override {
    ++requests_;
    Seat& seat = seats_.size() == 1 ? seats_[0] : seats_[ConnectedTo().balancer.Pick(now)];
    Use(seat, [&](Dispatcher& dispatcher) { dispatcher.Submit(request, now); });
  }

  void Complete(CallId call, Outcome outcome, TimePoint now, const Usage& usage) override {
    Use(seats_[call % kMaxDispatchers],
        [&](Dispatcher& dispatcher) { dispatcher.Complete(call / kMaxDispatchers, outcome, now, usage); });
  }

  void NoteFirstToken(CallId call, TimePoint now) override {
    Use(seats_[call % kMaxDispatchers],
        [&](Dispatcher& dispatcher) { dispatcher.NoteFirstToken(call / kMaxDispatchers, now); });
  }

  [[nodiscard]] TimePoint NextWake() const override {
    return std::min(next_probe_, std::ranges::min_element(seats_, {}, &Seat::wake)->wake);
  }

  void Advance(TimePoint now) override {
    if (now >= next_probe_) Probe(now);
    for (Seat& seat : seats_) {
      if (now >= seat.wake) Use(seat, [&](Dispatcher& dispatcher) { dispatcher.Advance(now); });
    }
  }

  Statistics Report(int64_t since, TimePoint now) override {
    std::vector<Statistics> reports;
    for (Seat& seat : seats_)
      Use(seat, [&](Dispatcher& dispatcher) { reports.push_back(dispatcher.Report(since, now)); });
    Statistics all = reports.size() == 1 ? std::move(reports[0]) : Combine(reports);
    if (now > reported_at_) all.dispatching_cores = std::exchange(requests_, 0) * cpu_ / (now - reported_at_);
    reported_at_ = now;
    return all;
  }

 private:
  static void Use(Seat& seat, const auto& task) {
    task(seat.dispatcher);
    seat.wake = seat.dispatcher.NextWake();
  }

  // Clients are spread unevenly, as connections that last make them: the oldest gateways have the most.
  Seat& ConnectedTo() { return seats_[std::min(random_() % seats_.size(), random_() % seats_.size())]; }

  void Probe(TimePoint now) {
    next_probe_ = now + kProbeInterval;
    const bool exchanges = ++probes_ % kProbesPerExchange == 0;
    Spending accounts;
    for (Seat& seat : seats_) {
      const double rate = seat.balancer.Rate(now);
      for (Seat& other : seats_) other.balancer.Hear(seat.name, rate);
      if (exchanges) accounts.Merge(seat.dispatcher.Accounts(now));
    }
    for (Seat& seat : seats_) {
      if (exchanges) Use(seat, [&](Dispatcher& dispatcher) { dispatcher.Hear(accounts, now); });
    }
  }

  Dispatcher::Sink& sink_;
  Seconds cpu_;
  std::deque<Seat> seats_;
  std::minstd_rand random_;
  TimePoint next_probe_ = kNever;
  int probes_ = 0;
  double requests_ = 0;  // Since the last report.
  TimePoint reported_at_;
};

}  // namespace

std::unique_ptr<Router> MakeDeadlineRouter(Dispatcher::Sink& sink, Seconds cpu, TimePoint now) {
  return std::make_unique<DeadlineRouter>(sink, cpu, now);
}

}  // namespace spillway::simulator
