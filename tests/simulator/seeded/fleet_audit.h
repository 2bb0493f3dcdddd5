#pragma once

#include <algorithm>

#include "simulator/simulation.h"
#include "tests/simulator/seeded/journal.h"
#include "tests/simulator/seeded/random_scenario.h"

namespace spillway::simulator {

// Checks plans and pools: that each change is safe, and whether all has come to rest.
class FleetAudit {
 public:
  FleetAudit(const Manifests& manifests, Journal& journal)
      : manifests_(manifests), journal_(journal), services_(manifests.services.size()) {}

  // `is_edited` says whether the spec or a profile has changed since the last decision that could act on it.
  void OnDecision(size_t service, const Observation& observation, const Decision& decision, bool is_edited,
                  TimePoint now) {
    const InferenceService& spec = manifests_.services[service];
    Service& last = services_[service];
    const Plan& plan = decision.plan;
    calls_cost_ = decision.observed.calls_cost_last_hour;

    if (spec.mode == Mode::kHold) {
      journal_.Require(
          SameFleet(plan, last.plan) || (spec.limits.max_cost_per_hour < RandomScenario::kAmpleCost &&
                                         Replicas(plan) <= Replicas(last.plan)),
          now, "{} changed its replicas while it was held", spec.name);
    } else if (!observation.statistics && !is_edited && !MayBePricedOut(spec, last.plan) && last.was_whole &&
               IsWhole(last.plan, observation)) {
      journal_.Require(Replicas(plan) >= Replicas(last.plan), now, "{} scaled down with no statistics",
                       spec.name);
    }
    CheckRetirement(spec, last.plan, plan, observation, now);
    if (!SameFleet(plan, last.plan)) changed_at_ = now;
    last = {.plan = plan, .was_whole = IsWhole(plan, observation), .needs_room = decision.needs_room};
    CheckConcurrency(now);
  }

  void CheckSize(const std::string& name, const PoolState& state, TimePoint now) {
    const NodePool& pool = manifests_.pools.at(name).nodes.value();
    journal_.Require(state.count <= pool.max, now, "pool {} was asked for {} nodes, past its most", name,
                     state.count);
  }

  void CheckRemoval(const Observer::Node& node, const PoolState& state) {
    journal_.Require(std::ranges::count(state.pods, node.name, &PoolState::Pod::node) == 0, node.released,
                     "node {} of {} was removed with a replica on it", node.name, node.pool);
  }

  // Why the fleet is not at rest, or nothing.
  [[nodiscard]] std::string_view Unrest(Simulation& simulation, bool is_silent, bool is_ample) const {
    for (size_t service = 0; service < services_.size(); ++service) {
      const Limits& limits = manifests_.services[service].limits;
      const Service& last = services_[service];
      const int replicas = Replicas(last.plan);
      if (!last.was_whole && (is_ample || !last.needs_room)) return "a plan has not been carried out";
      if (replicas > (is_silent ? limits.min_replicas : limits.max_replicas))
        return "a service has too many replicas";
      if (is_ample && replicas < limits.min_replicas) return "a service has too few replicas";
    }
    for (const auto& [name, pool] : simulation.pools()) {
      const std::string_view why = Unrest(manifests_.pools.at(name).nodes.value(), pool.state());
      if (!why.empty()) return why;
    }
    return {};
  }

  // When any plan's replicas last changed.
  [[nodiscard]] TimePoint changed_at() const { return changed_at_; }

 private:
  struct Service {
    Plan plan;
    bool was_whole = false;
    bool needs_room = false;
  };

  static int Ready(const Group& group, const Observation& observation) {
    const auto ready = observation.ready.find(group.name);
    return ready == observation.ready.end() ? 0 : ready->second;
  }
  static bool IsWhole(const Plan& plan, const Observation& observation) {
    return std::ranges::all_of(plan.groups, [&](const Group& group) {
      return !group.retiring && Ready(group, observation) >= group.replicas;
    });
  }
  static int Replicas(const Plan& plan) {
    int replicas = 0;
    for (const Group& group : plan.groups) replicas += group.retiring ? 0 : group.replicas;
    return replicas;
  }
  static bool SameFleet(const Plan& a, const Plan& b) {
    return std::ranges::equal(a.groups, b.groups, [](const Group& x, const Group& y) {
      return x.name == y.name && x.replicas == y.replicas;
    });
  }

  static std::string_view Unrest(const NodePool& pool, const PoolState& state) {
    int planned = 0;
    for (const auto& [name, group] : state.groups) planned += group.planned;
    if (std::ssize(state.pods) != planned) return "a pool runs other replicas than are planned";
    const bool has_spare = state.count > (pool.scaling == Scaling::kFixed ? pool.max : pool.min);
    for (const PoolState::Node& node : state.nodes) {
      if (node.draining || node.condemned) return "a node is still being emptied";
      if (has_spare && std::ranges::count(state.pods, node.name, &PoolState::Pod::node) == 0)
        return "an empty node is being paid for";
    }
    return {};
  }

  // The cost limit comes first. It ends a burst of nodes in time, and a service's part of a shared node
  // changes as others come and go.
  [[nodiscard]] bool MayBePricedOut(const InferenceService& spec, const Plan& plan) const {
    const double limit = spec.limits.max_cost_per_hour;
    const auto is_burst = [&](const NodeCosts::Step& step) { return step.per_hour > limit - calls_cost_; };
    return (services_.size() > 1 && limit < RandomScenario::kAmpleCost) ||
           plan.node_cost_per_hour > limit - calls_cost_ ||
           std::ranges::any_of(plan.node_costs.steps, is_burst);
  }

  // Replicas must go on serving until something else can.
  void CheckRetirement(const InferenceService& spec, const Plan& before, const Plan& after,
                       const Observation& observation, TimePoint now) {
    const auto is_ready = [&](const Group& group) {
      return group.replicas > 0 && Ready(group, observation) > 0;
    };
    if (spec.max_unavailable > 0 || !after.endpoints.empty() || Replicas(after) == 0 ||
        MayBePricedOut(spec, before))
      return;
    journal_.Require(
        std::ranges::none_of(before.groups, is_ready) || std::ranges::any_of(after.groups, is_ready), now,
        "{} gave up its replicas before any of their replacements was Ready", spec.name);
  }

  void CheckConcurrency(TimePoint now) {
    std::map<std::string_view, int> granted;
    for (const Service& service : services_) {
      for (const PlannedEndpoint& endpoint : service.plan.endpoints) {
        const int most = manifests_.pools.at(endpoint.pool).serverless.value().max_concurrency;
        journal_.Require((granted[endpoint.pool] += endpoint.max_instances) <= most, now,
                         "the plans share out more instances than {} has", endpoint.pool);
      }
    }
  }

  const Manifests& manifests_;
  Journal& journal_;
  std::vector<Service> services_;
  TimePoint changed_at_;
  double calls_cost_ = 0;  // In the last hour, of the service whose decision is being checked.
};

}  // namespace spillway::simulator
