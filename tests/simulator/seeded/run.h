#pragma once

#include "tests/simulator/seeded/ailments.h"
#include "tests/simulator/seeded/bill_audit.h"
#include "tests/simulator/seeded/editor.h"
#include "tests/simulator/seeded/fleet_audit.h"
#include "tests/simulator/seeded/operator.h"
#include "tests/simulator/seeded/request_audit.h"

namespace spillway::simulator {

// One seed's run: it disturbs the simulation, and shows the audits all that happens.
class SeededRun final : private Observer, private Interference {
 public:
  SeededRun(uint64_t seed, bool is_told) : dice_(seed), journal_(is_told) {
    while (requests_.size() < manifests_.services.size())
      requests_.emplace_back(manifests_, requests_.size(), journal_);
    Introduce();
    simulation_.emplace(scenario_, operator_.MakePolicies(), static_cast<Observer&>(*this),
                        static_cast<Interference&>(*this));
  }

  // Returns the first promise that was broken.
  std::optional<std::string> Run() && {
    Storm();
    Calm();
    nodes_are_lost_ = true;
    for (auto& [name, pool] : simulation_->pools()) pool.Close(now_);
    for (RequestAudit& audit : requests_) audit.Close(now_);
    bill_.Close(now_);
    return journal_.breach();
  }

 private:
  // How long the fleet must stay as it is to have settled.
  static constexpr Seconds kRest = 10min;

  void Storm() {
    if (dice_.Chance(0.8)) operator_.SlowTo(scenario_.storm > 1h ? 10s : 4s);
    const double disturbances = dice_.OneOf({0, 3, 10, 30});
    while (now_ < kStart + scenario_.storm && !journal_.breach()) {
      const Seconds step = 1s * dice_.Between(1, 19);
      Advance(step);
      for (auto& [name, pool] : simulation_->pools()) {
        if (barren_until_.contains(name) && now_ >= barren_until_[name]) Deliver(name);
      }
      if (dice_.Chance(disturbances * step / scenario_.storm)) Disturb();
      if (dice_.Chance(disturbances * step / scenario_.storm / 4)) DisturbGateways();
    }
  }

  void Calm() {
    journal_.Tell(now_, "the storm is over");
    is_stormy_ = false;
    for (size_t service = 0; service < requests_.size(); ++service) {
      editor_.Relent(service);
      operator_.NoteEdit(service);
    }
    for (auto& [name, pool] : simulation_->pools()) Deliver(name);
    const TimePoint give_up = kStart + scenario_.storm + scenario_.calm;
    operator_.SlowTo(20s);
    std::string_view why = "the storm has just ended";
    for (TimePoint since = now_; now_ - since < kRest && !journal_.breach();) {
      Advance(20s);
      if (const std::string_view unrest = Unrest(since); !unrest.empty()) {
        why = unrest;
        since = now_;
        for (RequestAudit& audit : requests_) audit.finished = audit.in_time = 0;
      }
      journal_.Require(now_ < give_up, now_, "the fleet has not settled: {}", why);
    }
  }

  std::string_view Unrest(TimePoint since) {
    if (fleet_.changed_at() > since) return "its plans keep changing";
    const auto is_late = [](const RequestAudit& audit) {
      return audit.finished - audit.in_time > 20 + (audit.finished / 20);
    };
    if (scenario_.ample && std::ranges::any_of(requests_, is_late))
      return "it misses an objective that it could keep";
    return fleet_.Unrest(*simulation_, scenario_.falls_silent, scenario_.ample);
  }

  void Advance(Seconds step) {
    bill_.OnTick(*simulation_, now_, now_ + step);
    ExcuseUnattendedBursts(step);
    simulation_->RunUntil(now_ += step);
    for (const auto& [name, pool] : simulation_->pools()) fleet_.CheckSize(name, pool.state(), now_);
  }

  void Disturb() {
    const size_t service = dice_.Index(requests_.size());
    const InferenceService& spec = manifests_.services[service];
    const TimePoint until =
        std::min(now_ + (scenario_.storm * dice_.Between(0.005, 0.2)), kStart + scenario_.storm);
    const int kind = dice_.Count(0, 11);
    if (kind < 4) {
      editor_.Edit(service, now_);
      requests_[service].NoteEdit();
      operator_.NoteEdit(service);
    } else if (kind < 8) {
      DisturbPool(dice_.Among(simulation_->pools()).first, until);
    } else if (kind < 10) {
      const std::vector<Endpoint>& endpoints = dice_.Among(spec.variants).endpoints;
      if (!endpoints.empty()) Inflict(dice_.Among(endpoints).url, until);
    } else if (kind == 10) {
      journal_.Tell(now_, "{} gives no statistics for {:.0f} s", spec.name, (until - now_).count());
      operator_.Blind(service, until);
    } else {
      journal_.Tell(now_, "the operator is away for {:.0f} s", (until - now_).count());
      operator_.Kill(until);
    }
    simulation_->Refresh();
  }

  void DisturbGateways() {
    const size_t service = dice_.Index(requests_.size());
    const std::string& name = manifests_.services[service].name;
    UnreliableGateways& gateways = operator_.GatewaysOf(service);
    const int kind = dice_.Count(0, 3);
    if (kind == 0) {
      const Seconds length =
          std::min(scenario_.storm * dice_.Between(0.005, 0.5), kStart + scenario_.storm - now_);
      journal_.Tell(now_, "the gateways of {} both dispatch for {:.0f} s", name, length.count());
      return gateways.CutOff(operator_.Clock(now_ + length));
    }
    journal_.Tell(now_, "{} restarts {}", name,
                  std::array{"", "one gateway", "both gateways", "both gateways and the operator"}.at(kind));
    gateways.Restart(0, operator_.Clock(now_));
    if (kind > 1) gateways.Restart(1, operator_.Clock(now_));
    // A gateway that is cut off from the other has no one to tell it either.
    bill_.OnRestartOfAll(service, now_);
    if (kind > 2) operator_.Kill(now_ + 15s);
  }

  // Only the operator can end a burst of nodes.
  void ExcuseUnattendedBursts(Seconds step) {
    if (!operator_.IsAway(now_)) return;
    for (const auto& [service, plan] : plans_) {
      const double burst = plan.node_cost_per_hour - plan.node_costs.Usual(operator_.Clock(now_));
      bill_.Excuse(service, std::max(0.0, burst) * (step / 1h), now_);
    }
  }

  void DisturbPool(const std::string& name, TimePoint until) {
    SimulatedPool& pool = simulation_->pools().at(name);
    const PoolState& state = pool.state();
    const int kind = dice_.Count(0, 4);
    if (kind == 0) {
      journal_.Tell(now_, "{} delivers nothing for {:.0f} s", name, (until - now_).count());
      pool.SetDelivering(false);
      barren_until_[name] = until;
    } else if (kind == 1 && !state.nodes.empty()) {
      LoseNode(name, dice_.Among(state.nodes).name);
    } else if (kind == 2 && !state.pods.empty()) {
      const std::string pod = dice_.Among(state.pods).name;
      journal_.Tell(now_, "{}/{} is killed", name, pod);
      ailments_.Kill(name + "/" + pod);
      pool.KillReplica(pod);
    } else if (!state.pods.empty()) {
      Inflict(name + "/" + dice_.Among(state.pods).name, until);
    }
  }

  void LoseNode(const std::string& name, std::string_view victim) {
    const std::string node(victim);
    SimulatedPool& pool = simulation_->pools().at(name);
    journal_.Tell(now_, "{}/{} is lost", name, node);
    for (const PoolState::Pod& pod : pool.state().pods) {
      if (pod.node == node) ailments_.Kill(name + "/" + pod.name);
    }
    nodes_are_lost_ = true;
    pool.LoseNode(node, now_);
    nodes_are_lost_ = false;
  }

  void Inflict(const std::string& place, TimePoint until) {
    journal_.Tell(now_, "{} {} for {:.0f} s", place, ailments_.Inflict(place, until), (until - now_).count());
  }

  void Deliver(const std::string& pool) {
    barren_until_.erase(pool);
    simulation_->pools().at(pool).SetDelivering(true);
    simulation_->Refresh();
  }

  void Introduce() const {
    for (const auto& [name, pool] : manifests_.pools) {
      if (!pool.nodes) continue;
      const NodePool& nodes = *pool.nodes;
      journal_.Tell(now_, "{} has {} to {} nodes of {} cores at ${:.3f}, which linger for {:.0f} s", name,
                    nodes.scaling == Scaling::kFixed ? nodes.max : nodes.min, nodes.max,
                    nodes.allocatable.at("cpu"), nodes.price_per_hour, nodes.linger.count());
    }
    for (const InferenceService& service : manifests_.services) {
      journal_.Tell(
          now_,
          "{} has an objective of {:.2f} s, floor {:.1f} and mean {:.1f}, ${:.3f} an hour, {} to {} replicas",
          service.name, service.slo.latency.count(), service.accuracy.floor.value_or(0),
          service.accuracy.mean.value_or(0), service.limits.max_cost_per_hour, service.limits.min_replicas,
          service.limits.max_replicas);
    }
  }

  void OnDecision(size_t service, const Observation& observation, const Decision& decision, bool is_edited,
                  TimePoint now) {
    fleet_.OnDecision(service, observation, decision, is_edited, now);
    plans_[service] = decision.plan;
    if (observation.statistics) bill_.OnStatistics(service);
    bill_.OnDecision(service);
    if (manifests_.services[service].mode != Mode::kHold) requests_[service].OnDecision(decision.plan);
  }

  void OnArrival(size_t service, spillway::Request& request, TimePoint now) override {
    if (is_stormy_ && dice_.Chance(0.1)) {
      request.rows = dice_.Count(1, 3);
      request.bytes *= request.rows;
      request.merge_key *= dice_.Count(0, 2);
    }
    if (is_stormy_ && request.merge_key == 0) request.repeatable = dice_.Chance(0.5);
    const Flaw flaw = is_stormy_ && dice_.Chance(0.01) ? static_cast<Flaw>(dice_.Count(1, 4)) : Flaw::kNone;
    if (flaw == Flaw::kWrongKey || flaw == Flaw::kOverQuota) {
      request.caller = {.exact = static_cast<uint64_t>(flaw),
                        .kind = flaw == Flaw::kWrongKey ? 1U : 0U,
                        .has_credentials = true};
      request.merge_key = 0;
    }
    requests_[service].OnArrival(request, flaw, now);
  }

  void OnCall(size_t service, const Call& call, Fate& fate, TimePoint now) override {
    RequestAudit& audit = requests_[service];
    if (simulation_) audit.FollowBounds(*simulation_);
    audit.OnCall(call,
                 call.endpoint != nullptr ? nullptr : &simulation_->pools().at(call.backend->pool).state(),
                 operator_.GatewaysOf(service).Overlap(), now);
    for (const Ticket& member : call.members) {
      const Flaw flaw = audit.FlawOf(member);
      if (flaw == Flaw::kMalformed || flaw == Flaw::kWrongKey) fate.outcome = Outcome::kRejected;
      if (flaw == Flaw::kOverQuota) fate.outcome = Outcome::kLimited;
      if (flaw == Flaw::kPoison) fate.outcome = Outcome::kFailed;
    }
    ailments_.OnCall(service, call, fate, now);
  }

  void OnEnding(size_t service, CallId call, Outcome& outcome, TimePoint /*now*/) override {
    ailments_.OnEnding(service, call, outcome);
    requests_[service].OnEnding(call, outcome);
  }

  bool AllowsWrite(std::string_view /*pool*/, TimePoint now) override {
    return now <= kStart || !(operator_.IsAway(now) || (is_stormy_ && dice_.Chance(failing_writes_)));
  }

  void OnNode(const Node& node) override {
    journal_.Tell(node.released, "{}/{} has gone, {:.0f} s after its order", node.pool, node.name,
                  (node.released - node.ordered).count());
    bill_.OnNode(node, nodes_are_lost_);
    if (!nodes_are_lost_) fleet_.CheckRemoval(node, simulation_->pools().find(node.pool)->second.state());
  }
  void OnBatch(const Batch& batch) override { bill_.OnBatch(batch); }
  void OnRequest(const Observer::Request& request) override { requests_[request.service].OnRequest(request); }

  void OnPlan(size_t service, const Plan& plan, TimePoint now) override {
    std::string groups;
    for (const Group& group : plan.groups) {
      groups += std::format(
          "{} x {} ({}, {} cores of {}{}), ", group.replicas, group.variant, group.name.substr(0, 4),
          group.resources.at("cpu"), group.pool,
          std::string(group.side == Side::kNew ? ", canary" : "") + (group.retiring ? ", retiring" : ""));
    }
    journal_.Tell(now, "service{} plans {}{} endpoints, ${:.3f} an hour. {}", service, groups,
                  plan.endpoints.size(), plan.node_cost_per_hour,
                  plan.canary ? Dump(ToJson(*plan.canary)) : "");
  }

  Dice dice_;
  Journal journal_;
  RandomScenario scenario_{dice_};
  const Manifests& manifests_ = scenario_.manifests;
  Editor editor_{scenario_, dice_, journal_};
  Ailments ailments_{dice_};
  UnreliableOperator operator_{manifests_, std::bind_front(&SeededRun::OnDecision, this)};
  std::map<std::string, TimePoint> barren_until_;
  double failing_writes_ = dice_.OneOf({0.0, 0.2});

  std::map<size_t, Plan> plans_;  // By service.
  std::deque<RequestAudit> requests_;
  FleetAudit fleet_{manifests_, journal_};
  BillAudit bill_{manifests_, journal_};

  TimePoint now_ = kStart;
  bool is_stormy_ = true;
  bool nodes_are_lost_ = false;  // Whether those that go now are none of the operator's doing.
  std::optional<Simulation> simulation_;
};

}  // namespace spillway::simulator
