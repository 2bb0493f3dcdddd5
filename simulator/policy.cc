#include "simulator/policy.h"

#include "lib/workload/trace/history.h"

namespace spillway::simulator {
namespace {

class SpillwayPolicy final : public Policy {
 public:
  SpillwayPolicy(const Scenario& scenario, size_t service)
      : scenario_(scenario), service_(service), planner_(MakePlanner({})) {}

  // A planner that is shown an hour of steady `rate` picks the fleet. It forgets the hour's minutes first, or
  // its forecast would be surer than one rate warrants. A fresh planner then takes the plan over, so that
  // nothing made up affects the run.
  Plan Start(double rate, Market& market, TimePoint now) override {
    const std::optional<TokenMix> mix = scenario_.MixOf(service_);
    Traffic second = mix ? Traffic::OfAnswers(rate, *mix) : Traffic();
    second.rows = rate;
    const Grain grain{.slo = planner_.config().service.slo,
                      .rows_per_request = 1.0 * scenario_.RowsOf(service_),
                      .tokens = mix.value_or(TokenMix())};
    Statistics steady{
        .first_second = SecondOf(now - 1h),
        .seconds = std::vector<Traffic>(3600, second),
        .bytes_per_row = scenario_.request_bytes / grain.rows_per_request,
        .rows_per_request = grain.rows_per_request,
        .dispatching_cores = rate / grain.rows_per_request * scenario_.hardships.gateway_cpu.count()};
    planner_.Decide({.statistics = steady}, market, now);
    planner_.Recall({});
    steady.first_second = SecondOf(now);
    steady.seconds = {{.rows = rate}};
    const Plan plan = planner_.Decide({.statistics = steady}, market, now).plan;
    planner_ = MakePlanner(plan);
    if (!scenario_.histories.empty()) {
      const Trace& past = scenario_.histories[service_];
      planner_.Recall(HistoryOf(past, now - past.duration(), grain));
    }
    return plan;
  }

  Plan Decide(const Observation& observation, Market& market, TimePoint now) override {
    Decision decision = planner_.Decide(observation, market, now);
    prospect_ = decision.prospect;
    return std::move(decision.plan);
  }
  std::unique_ptr<Router> MakeRouter(Dispatcher::Sink& sink, TimePoint now) override {
    return MakeDeadlineRouter(sink, scenario_.hardships.gateway_cpu, now);
  }
  [[nodiscard]] Seconds interval() const override { return planner_.interval(); }
  [[nodiscard]] std::optional<Prospect> prospect() const override { return prospect_; }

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
  std::optional<Prospect> prospect_;
};

}  // namespace

std::unique_ptr<Policy> MakeSpillwayPolicy(const Scenario& scenario, size_t service) {
  return std::make_unique<SpillwayPolicy>(scenario, service);
}

}  // namespace spillway::simulator
