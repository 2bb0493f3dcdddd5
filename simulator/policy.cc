#include "simulator/policy.h"

namespace spillway::simulator {
namespace {

class SpillwayPolicy final : public Policy {
 public:
  SpillwayPolicy(const Scenario& scenario, size_t service)
      : scenario_(scenario), service_(service), planner_(MakePlanner({})) {}

  // A planner that is shown an hour of steady `rate` picks the fleet. A fresh planner then takes that plan
  // over, so that the made-up history does not affect the run.
  Plan Start(double rate, Market& market, TimePoint now) override {
    const Statistics steady{.seconds = std::vector<Traffic>(3600, {.rows = rate}),
                            .bytes_per_row = scenario_.request_bytes};
    const Plan plan = planner_.Decide({.statistics = steady}, market, now).plan;
    planner_ = MakePlanner(plan);
    return plan;
  }

  Plan Decide(const Observation& observation, Market& market, TimePoint now) override {
    return planner_.Decide(observation, market, now).plan;
  }
  [[nodiscard]] Seconds interval() const override { return planner_.interval(); }

 private:
  [[nodiscard]] ServicePlanner MakePlanner(const Plan& running) const {
    const Manifests& manifests = scenario_.manifests;
    ServicePlanner planner(running);
    planner.Configure(manifests.services[service_], manifests.pools, manifests.profiles);
    return planner;
  }

  const Scenario& scenario_;
  size_t service_;
  ServicePlanner planner_;
};

}  // namespace

std::unique_ptr<Policy> MakeSpillwayPolicy(const Scenario& scenario, size_t service) {
  return std::make_unique<SpillwayPolicy>(scenario, service);
}

}  // namespace spillway::simulator
