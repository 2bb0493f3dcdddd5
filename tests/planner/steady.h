#pragma once

#include "planner/service_planner.h"
#include "tests/planner/fixtures.h"

namespace spillway {

// A planner that sees a steady rate, and whose replicas are Ready as soon as it next decides.
class ServicePlannerTest : public testing::Test, protected Fixture {
 protected:
  const Decision& Run(std::optional<double> rate, Seconds duration = 10min) {
    if (editing_) planner_.Configure(service(), pools, profiles);
    for (const TimePoint end = now_ + duration; now_ < end;) {
      Observation observation{.ready = ready_,
                              .priority = priority_,
                              .packed_nodes = packed_nodes_,
                              .unneeded_nodes = unneeded_nodes_,
                              .refused = refused_,
                              .user_deployment = user_deployment_,
                              .unready = unready_};
      if (rate) {
        observation.statistics = {
            .first_second = SecondOf(now_),
            .seconds = std::vector(5, Traffic{.rows = *rate, .finished = *rate} += misses_),
            .corrections = corrections_};
      }
      decision_ = planner_.Decide(observation, market_, now_ += 5s);
      for (const Group& group : decision_.plan.ServingGroups()) {
        if (delivering_ && group.variant != broken_variant_) ready_[group.name] = group.replicas;
      }
    }
    return decision_;
  }
  std::string Fleet(std::optional<double> rate, Seconds duration = 10min) {
    const Plan& plan = Run(rate, duration).plan;
    return Plan{.groups = plan.groups, .user_deployment = plan.user_deployment}.Summary();
  }
  const Group& OnlyGroup(double rate) {
    EXPECT_EQ(Run(rate).plan.groups.size(), 1);
    return decision_.plan.groups.at(0);
  }

  TimePoint now_{1000h};
  ServicePlanner planner_;
  Market market_;
  Decision decision_;
  ReadyReplicas ready_;
  decltype(Statistics::corrections) corrections_;
  bool editing_ = true;
  bool delivering_ = true;
  std::string broken_variant_;
  int priority_ = 0;
  std::map<std::string, int> packed_nodes_;
  std::map<std::string, int> unneeded_nodes_;
  std::map<std::string, int> refused_;
  std::optional<ObservedDeployment> user_deployment_;
  std::map<std::string, int> unready_;
  Traffic misses_;  // In each second.
};

}  // namespace spillway
