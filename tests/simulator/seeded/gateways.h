#pragma once

#include <array>
#include <functional>
#include <set>

#include "simulator/router.h"

namespace spillway::simulator {

// A service's two gateways, each with the shipped dispatcher. The first dispatches, unless they are cut off
// from each other. Either may restart, and then knows only what the status and the other one tell it.
class UnreliableGateways final : public Router {
 public:
  // `recorded` gives the spending that the status has.
  UnreliableGateways(Dispatcher::Sink& sink, std::function<const Spending&()> recorded, TimePoint now)
      : sink_(sink), recorded_(std::move(recorded)), now_(now) {
    for (size_t index = 0; index < gateways_.size(); ++index) Start(index);
  }

  // Its clients' connections fail, and its calls run on for no one.
  void Restart(size_t index, TimePoint now) {
    now_ = std::max(now_, now);
    for (const RequestId request : std::exchange(gateways_.at(index)->open, {}))
      sink_.Finish(request, Verdict::kQueueFull);
    gateways_.at(index)->is_dead = true;
    Start(index);
    Route(index);
  }
  void CutOff(TimePoint until) { cut_off_until_ = until; }

  // Whether calls of more than one dispatcher may be in flight, so that none knows how busy a replica is.
  [[nodiscard]] bool Overlap() const {
    return std::ranges::any_of(
        calls_, [&](const auto& call) { return call.gateway && call.gateway != gateways_[0]; });
  }

  void SetRoutes(Routes routes, TimePoint now) override {
    now_ = now;
    routes_ = std::move(routes);
    for (size_t index = 0; index < gateways_.size(); ++index) Route(index);
  }

  void Submit(const Request& request, TimePoint now) override {
    Gateway& gateway = *gateways_.at(now < cut_off_until_ ? ++submitted_ % 2 : 0);
    gateway.open.insert(request.id);
    gateway.dispatcher.Submit(request, now_ = now);
  }

  void Complete(CallId call, Outcome outcome, TimePoint now, const Usage& /*usage*/) override {
    const Sent sent = std::exchange(calls_[call], {});
    if (!sent.gateway->is_dead) {
      if (!sent.group.empty() && (outcome == Outcome::kAnswered || outcome == Outcome::kRejected)) {
        sent.gateway->dispatcher.callers().NoteVerdict(sent.caller, sent.group,
                                                       outcome == Outcome::kAnswered);
      }
      sent.gateway->dispatcher.Complete(sent.id, outcome, now_ = now);
    }
    unused_.push_back(call);
  }

  [[nodiscard]] TimePoint NextWake() const override {
    return std::min(gateways_[0]->dispatcher.NextWake(), gateways_[1]->dispatcher.NextWake());
  }

  void Advance(TimePoint now) override {
    now_ = now;
    const bool tells = now >= next_exchange_ && now >= cut_off_until_;
    if (tells) next_exchange_ = std::chrono::floor<std::chrono::seconds>(now) + 1s;
    for (size_t index = 0; index < gateways_.size(); ++index) {
      Dispatcher& dispatcher = gateways_.at(index)->dispatcher;
      if (tells) dispatcher.Hear(gateways_.at(1 - index)->dispatcher.Accounts(now), now);
      if (now >= dispatcher.NextWake()) dispatcher.Advance(now);
    }
  }

  Statistics Report(int64_t since, TimePoint now) override {
    now_ = now;
    for (const auto& gateway : gateways_) gateway->dispatcher.Hear(recorded_(), now);
    return Combine(
        {gateways_[0]->dispatcher.Report(since, now), gateways_[1]->dispatcher.Report(since, now)});
  }

 private:
  struct Gateway final : Dispatcher::Sink, std::enable_shared_from_this<Gateway> {
    Gateway(UnreliableGateways& all, size_t index) : owner(all), dispatcher(*this, all.now_, PodOf(index)) {}

    void Send(const Call& call) override { owner.Send(shared_from_this(), call); }
    void Finish(RequestId request, Verdict verdict) override {
      open.erase(request);
      owner.sink_.Finish(request, verdict);
    }

    UnreliableGateways& owner;
    Dispatcher dispatcher;
    std::set<RequestId> open;
    bool is_dead = false;
  };
  struct Sent {
    std::shared_ptr<Gateway> gateway;
    CallId id = 0;      // Its dispatcher's.
    std::string group;  // Empty for an endpoint.
    Caller caller;
  };

  static std::string PodOf(size_t index) { return std::format("gateway{}", index); }

  void Start(size_t index) { gateways_.at(index) = std::make_shared<Gateway>(*this, index); }

  void Route(size_t index) {
    Routes routes = routes_;
    routes.spending = recorded_();
    routes.gateways[PodOf(1 - index)] = true;
    routes.keep_warm = index == 0;
    gateways_.at(index)->dispatcher.SetRoutes(std::move(routes), now_);
  }

  void Send(std::shared_ptr<Gateway> gateway, Call call) {
    if (unused_.empty()) {
      unused_.push_back(static_cast<CallId>(calls_.size()));
      calls_.emplace_back();
    }
    calls_[unused_.back()] = {.gateway = std::move(gateway),
                              .id = std::exchange(call.id, unused_.back()),
                              .group = call.endpoint == nullptr ? call.backend->name : "",
                              .caller = call.members.empty() ? Caller() : call.members[0].caller};
    unused_.pop_back();
    sink_.Send(call);
  }

  Dispatcher::Sink& sink_;
  std::function<const Spending&()> recorded_;
  TimePoint now_;
  Routes routes_;
  std::array<std::shared_ptr<Gateway>, 2> gateways_;
  std::vector<Sent> calls_;
  std::vector<CallId> unused_;
  size_t submitted_ = 0;
  TimePoint cut_off_until_;
  TimePoint next_exchange_;
};

}  // namespace spillway::simulator
