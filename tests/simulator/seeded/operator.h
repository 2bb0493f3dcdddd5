#pragma once

#include <functional>

#include "planner/market/claims.h"
#include "planner/market/spending_record.h"
#include "simulator/simulation.h"
#include "tests/simulator/seeded/gateways.h"

namespace spillway::simulator {

// The shipped planner as the operator runs it: given each edit, sometimes without statistics, and sometimes
// away, after which it knows only what the statuses say.
class UnreliableOperator {
 public:
  using Listener =
      std::function<void(size_t service, const Observation&, const Decision&, bool is_edited, TimePoint now)>;

  UnreliableOperator(const Manifests& manifests, Listener listener)
      : manifests_(manifests), listener_(std::move(listener)), services_(manifests.services.size()) {}

  Policies MakePolicies() {
    Policies policies;
    while (policies.size() < services_.size())
      policies.push_back(std::make_unique<Seat>(*this, policies.size()));
    return policies;
  }

  void NoteEdit(size_t service) {
    services_[service].is_configured = false;
    services_[service].is_edited = true;
  }
  void Blind(size_t service, TimePoint until) { services_[service].blind_until = until; }
  void Kill(TimePoint until) {
    away_until_ = std::max(away_until_, until);
    is_running_ = false;
  }
  // It then decides this seldom, as a busy one would.
  void SlowTo(Seconds interval) { least_interval_ = interval; }
  [[nodiscard]] UnreliableGateways& GatewaysOf(size_t service) const { return *services_[service].gateways; }
  // The gateways' time at the simulation's.
  [[nodiscard]] TimePoint Clock(TimePoint now) const { return now + epoch_; }
  [[nodiscard]] bool IsAway(TimePoint now) const { return now < away_until_; }

 private:
  struct Service {
    std::optional<ServicePlanner> planner;
    Decision status;
    Spending recorded;  // Also in the status.
    UnreliableGateways* gateways = nullptr;
    TimePoint blind_until;
    bool is_configured = false;
    bool is_edited = false;
  };

  class Seat final : public Policy {
   public:
    Seat(UnreliableOperator& owner, size_t service) : owner_(owner), service_(service) {}

    Plan Start(double /*rate*/, Market& market, TimePoint now) override {
      owner_.epoch_ = now - kStart;
      return owner_.Decide(service_, {}, market, now);
    }
    Plan Decide(const Observation& observation, Market& market, TimePoint now) override {
      return owner_.Decide(service_, observation, market, now);
    }
    std::unique_ptr<Router> MakeRouter(Dispatcher::Sink& sink, TimePoint now) override {
      Service& service = owner_.services_[service_];
      auto gateways = std::make_unique<UnreliableGateways>(
          sink, [&]() -> const Spending& { return service.recorded; }, now);
      service.gateways = gateways.get();
      return gateways;
    }
    [[nodiscard]] std::optional<int64_t> since() const override {
      return owner_.is_running_ ? std::optional(planner().since()) : std::nullopt;
    }
    [[nodiscard]] Seconds interval() const override {
      return std::max(planner().interval(), owner_.least_interval_);
    }

   private:
    [[nodiscard]] const ServicePlanner& planner() const { return owner_.services_[service_].planner.value(); }

    UnreliableOperator& owner_;
    size_t service_;
  };

  void Restart(Market& market) {
    for (size_t index = 0; index < services_.size(); ++index) {
      Service& service = services_[index];
      const InferenceService& spec = manifests_.services[index];
      Decision& status = service.status;
      if (service.planner) status.plan = *ParsePlan(ToJson(status.plan));
      market.Record(spec.ns + "/" + spec.name, ClaimsOf(spec, status.plan, manifests_.pools));
      service.planner.emplace(status.plan, service.recorded);
      service.is_configured = false;
    }
    is_running_ = true;
  }

  Plan Decide(size_t index, Observation observation, Market& market, TimePoint now) {
    Service& service = services_[index];
    const InferenceService& spec = manifests_.services[index];
    if (IsAway(now - epoch_)) return service.status.plan;
    // The first pass of a new leader finds no gateway.
    if (!is_running_ || now - epoch_ < service.blind_until) observation.statistics.reset();
    if (!is_running_) Restart(market);
    if (!std::exchange(service.is_configured, true))
      service.planner->Configure(spec, manifests_.pools, manifests_.profiles);
    service.status = service.planner->Decide(observation, market, now);
    if (const Spending& spending = service.planner->spending();
        IsWorthRecording(service.recorded, spending, spec.limits.max_cost_per_hour, now))
      service.recorded = *ParseSpending(ToJson(spending));
    listener_(index, observation, service.status, service.is_edited, now - epoch_);
    service.is_edited = service.is_edited && spec.mode == Mode::kHold;
    return service.status.plan;
  }

  const Manifests& manifests_;
  Listener listener_;
  std::vector<Service> services_;
  Seconds epoch_{};  // How far the planner's clock is ahead of the simulation's.
  Seconds least_interval_{};
  TimePoint away_until_;
  bool is_running_ = false;
};

}  // namespace spillway::simulator
