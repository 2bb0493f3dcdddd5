#include "simulator/trial.h"
#include "tests/simulator/world.h"

namespace spillway::simulator {
namespace {

class SimulationTest : public testing::Test, protected Fixture {
 protected:
  Summary Run(const Trace& trace, const Hardships& hardships = {}) {
    recorder_ = {};
    return Simulate({.manifests = *this,
                     .traces = std::vector(services.size(), trace),
                     .hardships = hardships,
                     .seed = seed_},
                    {.observers = {&recorder_}});
  }

  Recorder recorder_;
  uint64_t seed_ = 1;
};

TEST_F(SimulationTest, TheSeedFixesTheResult) {
  const Hardships noisy{.p99_over_p50 = 2};
  const Trace trace = Steps({{10min, 40}});
  const double first = Bill(Run(trace, noisy));
  EXPECT_EQ(Bill(Run(trace, noisy)), first);
  seed_ = 2;
  EXPECT_NE(Bill(Run(trace, noisy)), first);
}

TEST_F(SimulationTest, BillsANodeAndACallAsTheirPoolsSay) {
  EXPECT_NEAR(Run(Steps({{1h, 20}})).cost.nodes, 0.1, 1e-9);
  service().variants[0].pools.clear();
  const Summary summary = Run(Steps({{1h, 20}}));
  EXPECT_NEAR(summary.cost.serverless, 72'000 * ((0.04 * 3 * 0.00002) + 0.4e-6), 0.003);
  EXPECT_EQ(summary.all.spilled, 72'000);
}

TEST_F(SimulationTest, CallsThatOverlapShareAnInstanceThatIsBilledForItsTime) {
  service().variants[0].pools.clear();
  service().variants[0].endpoints[0].concurrency = 8;
  const double by_call = Run(Steps({{5min, 200}})).cost.serverless;
  functions().per_instance = true;
  const Summary shared = Run(Steps({{5min, 200}}));
  EXPECT_LT(shared.cost.serverless, 0.45 * by_call);
  EXPECT_GT(shared.cost.serverless, 300 * 3 * 0.00002);
  EXPECT_TRUE(shared.keeps_objectives);
}

TEST_F(SimulationTest, ThePriceOfTransferMovesLargeRequestsToNodes) {
  Scenario scenario{.manifests = *this, .traces = {Steps({{30min, 5}})}, .request_bytes = 600'000};
  EXPECT_EQ(Simulate(scenario).cost.nodes, 0);
  scenario.manifests.pools.at("functions").price_per_gb_transferred = 0.02;
  const Summary summary = Simulate(scenario);
  EXPECT_LT(summary.all.SpilledShare(), 0.01);
  EXPECT_GT(summary.cost.transfer, 0);
}

TEST_F(SimulationTest, ConstantLoadGivesAConstantPlan) {
  for (const double rate : {3, 22, 45, 100, 400}) {
    SCOPED_TRACE(rate);
    Run(Steps({{1h, rate}}));
    EXPECT_EQ(std::ranges::count_if(recorder_.plans,
                                    [&](const auto& change) {
                                      return change.first > TimePoint(15min) &&
                                             change.second.groups != recorder_.plans.back().second.groups;
                                    }),
              0);
  }
}

TEST_F(SimulationTest, NoTrafficGivesNoNodes) {
  Run(Steps({{10min, 100}, {1h, 0}, {1min, 1}}));
  EXPECT_TRUE(recorder_.plans.back().second.groups.empty());
  EXPECT_LT(recorder_.Runs(50).back().cost, 0.001);
}

TEST_F(SimulationTest, TheObjectiveHoldsInAnUnkindWorld) {
  const std::map<std::string, Hardships> worlds = {{"slow", {.slowdown = 1.3}},
                                                   {"long tail", {.p99_over_p50 = 2}},
                                                   {"throttled", {.throttle = 20}},
                                                   {"no nodes", {.barren_pools = {"small"}}},
                                                   {"slow boots", {.boot = 3}}};
  for (const auto& [name, hardships] : worlds) {
    SCOPED_TRACE(name);
    const Summary summary = Run(Surges(), hardships);
    EXPECT_GE(summary.all.InTimeShare(), 0.99);
    EXPECT_GE(summary.all.WindowShare(), 0.9);
    EXPECT_EQ(summary.all.refused, 0);
  }
}

TEST_F(SimulationTest, NodesTakeWhatAThrottledEndpointCannot) {
  const Trace bursts = Trace::FromCounts([] {
    std::vector<double> counts(3600);
    for (size_t second = 0; second < counts.size(); ++second) counts[second] = second % 60 < 5 ? 200 : 0;
    return counts;
  }());
  EXPECT_LT(Run(bursts).cost.nodes, 0.05);  // Only the first fleet, until its history is trusted.
  const Summary throttled = Run(bursts, {.throttle = 4});
  EXPECT_GT(throttled.cost.nodes, 0.4);
  EXPECT_GE(throttled.all.WindowShare(), 0.9);
}

TEST_F(SimulationTest, NothingBelowTheFloorEverAnswers) {
  service().accuracy.floor = 75;
  RemoveEndpoint();
  Run(Surges());
  EXPECT_EQ(recorder_.rows["light"], 0);
}

TEST_F(SimulationTest, TheMeanAccuracyHoldsOverEveryTenMinutes) {
  service().accuracy.mean = 75;
  const Summary summary = Run(Surges());
  EXPECT_TRUE(summary.keeps_objectives);
  EXPECT_GT(recorder_.rows["light"], summary.all.requests / 10);
  for (const Recorder::Minute& run : recorder_.Runs(10)) EXPECT_GE(run.accuracy / run.answers, 75);
}

TEST_F(SimulationTest, EveryHourStaysWithinTheCostLimit) {
  const Trace trace = Steps({{30min, 40}, {40min, 300}, {1h, 40}, {20min, 300}});
  for (const double limit : {0.2, 0.55}) {
    SCOPED_TRACE(limit);
    service().limits.max_cost_per_hour = limit;
    EXPECT_FALSE(Run(trace).keeps_objectives);
    for (const Recorder::Minute& run : recorder_.Runs(60)) EXPECT_LE(run.cost, limit);
  }
}

TEST_F(SimulationTest, ALimitOfTwiceTheDearestHourCostsNoMisses) {
  for (const auto& [base, burst] : {std::pair{8, 240}, {40, 300}, {0, 30}}) {
    SCOPED_TRACE(burst);
    const Trace trace =
        Steps({{20min, base}, {6min, burst}, {54min, base}, {6min, burst}, {54min, base}, {6min, burst}});
    service().limits.max_cost_per_hour = 1000;
    ASSERT_TRUE(Run(trace).keeps_objectives);
    service().limits.max_cost_per_hour =
        2 * std::ranges::max(recorder_.Runs(60), {}, &Recorder::Minute::cost).cost;
    EXPECT_TRUE(Run(trace).keeps_objectives);
  }
}

TEST_F(SimulationTest, ServicesShareNodes) {
  heavy_shapes() = {ShapeOf(0.5, 1, {{1, 40ms}})};
  const double alone = Run(Steps({{30min, 12}})).cost.nodes;
  for (const std::string name : {"second", "third", "fourth"}) {
    services.emplace_back(services[0]).name = name;
    for (size_t profile = 0; profile < 3; ++profile) profiles.emplace_back(profiles[profile]).service = name;
  }
  const Summary together = Run(Steps({{30min, 12}}));
  EXPECT_TRUE(together.keeps_objectives);
  EXPECT_LE(together.cost.nodes, 1.6 * alone);
}

TEST_F(SimulationTest, ALingeringNodeIsPaidForAndPlannedFor) {
  const Trace spikes = Steps({{10min, 20}, {4min, 200}, {20min, 20}, {4min, 200}, {20min, 20}});
  const double prompt = Bill(Run(spikes));
  const int bought = recorder_.nodes["small"];
  nodes().linger = 10min;
  EXPECT_GT(Bill(Run(spikes)), 0.95 * prompt);
  EXPECT_LT(recorder_.nodes["small"], bought);
}

TEST_F(SimulationTest, LosingEverySpotNodeAtOnceCostsNoRequest) {
  AddPool("spot", 0.03).spot = true;
  const Summary summary =
      Run(Steps({{2h, 100}}), {.availability = {{"spot", {.period = 20min, .nodes = {9, 0, 0, 9}}}}});
  EXPECT_EQ(summary.all.WindowShare(), 1);
  EXPECT_GT(recorder_.nodes["small"], 0);
  EXPECT_EQ(recorder_.plans.back().second.groups.at(0).pool, "spot");
}

TEST_F(SimulationTest, TuningFindsTheCheapestStaticFleet) {
  const Scenario scenario{.manifests = *this, .traces = {Steps({{10min, 90}})}};
  const Result<Trial> tuned = Try(scenario, "static", {});
  ASSERT_TRUE(tuned.ok());
  EXPECT_TRUE(tuned->summary.keeps_objectives);
  const int replicas = std::stoi(tuned->settings.at(0));
  EXPECT_FALSE(Try(scenario, "static", {.floor = replicas - 1})->summary.keeps_objectives);
}

}  // namespace
}  // namespace spillway::simulator
