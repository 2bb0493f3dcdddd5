// Fleets with no endpoint, on traffic of plain shapes.

#include "lib/api/fields.h"
#include "planner/search/overflow.h"
#include "simulator/trial.h"
#include "tests/simulator/world.h"

namespace spillway::simulator {
namespace {

// When each node was ordered.
struct Orders final : Observer {
  void OnNode(const Node& node) override { times.push_back(node.ordered - kStart); }
  [[nodiscard]] int64_t After(Seconds time) const {
    return std::ranges::count_if(times, [&](Seconds each) { return each > time; });
  }

  std::vector<Seconds> times;
};

// A node serves 25 requests a second, and takes 90 s to start.
class NodesOnlyTest : public testing::Test, protected Fixture {
 protected:
  void SetUp() override { RemoveEndpoint(); }

  [[nodiscard]] Scenario With(const Trace& trace) const { return {.manifests = *this, .traces = {trace}}; }
  Summary Run(const Scenario& scenario) {
    orders_.times.clear();
    return Simulate(scenario, {.observers = {&orders_}});
  }
  static Trace Shaped(int minutes, const std::function<double(int)>& rate) {
    std::vector<double> counts(minutes);
    for (int minute = 0; minute < minutes; ++minute) counts[minute] = 60 * rate(minute);
    return Trace::FromCounts(counts, 1min);
  }

  Orders orders_;
};

TEST_F(NodesOnlyTest, WithNoHistoryItIsNoWorseThanAPlainHpa) {
  std::vector<double> one_second(7200, 5);
  one_second[1800] = 2000;
  const std::map<std::string, Trace> shapes = {
      {"flat", Steps({{2h, 60}})},
      {"office hours", Steps({{2h, 2}, {3h, 45}, {5h, 2}, {3h, 45}, {2h, 2}})},
      {"a ramp", Shaped(150, [](int minute) { return 10 + (1.5 * std::clamp(minute - 15, 0, 120)); })},
      {"a spike of a second", Trace::FromCounts(one_second)},
      {"a spike of ten minutes", Steps({{1h, 10}, {10min, 200}, {2h, 10}})},
      {"traffic that stops", Steps({{30min, 150}, {3h, 0}})}};
  for (const auto& [name, trace] : shapes) {
    SCOPED_TRACE(name);
    const Summary ours = Run(With(trace));
    const Summary hpa = Try(With(trace), "hpa", {.target = 0.7, .floor = 1, .window = 300s})->summary;
    EXPECT_LE(Bill(ours), 1.1 * Bill(hpa));
    EXPECT_GE(ours.all.InTimeShare(), std::min(0.99, hpa.all.InTimeShare()));
  }
}

TEST_F(NodesOnlyTest, NoNodeIsOrderedInSilence) {
  Run(With(Steps({{20min, 30}, {3min, 200}, {10min, 100}, {20h, 0}})));
  EXPECT_GT(orders_.After(20min), 0);
  EXPECT_EQ(orders_.After(33min), 0);
}

TEST_F(NodesOnlyTest, TheNightHasNoMoreThanItNeeds) {
  nodes().startup = 10min;
  const std::array opening = {540, 1440 + 563, 2880 + 521};
  const auto rate = [&](int minute) {
    return minute >= opening[minute / 1440] && minute % 1440 < 1020 ? 40 : 1;
  };
  Scenario scenario = With(Shaped(720, [&](int minute) { return rate(2520 + minute); }));
  scenario.histories = {Shaped(2520, rate)};
  EXPECT_NEAR(Run(scenario).cost.nodes, 1.2, 0.01);
}

TEST_F(NodesOnlyTest, ASlowModelUnderFlatLoadHasAStillFleet) {
  service().slo.latency = 7s;
  heavy_shapes()[0].batches = {{.size = 1, .p50 = 4s, .p99 = 5s}};
  const Scenario scenario = With(Trace::FromCounts({0.15 * 86'400}, 24h));
  const Summary summary = Run(scenario);
  EXPECT_GE(summary.all.InTimeShare(), 0.99);
  EXPECT_LE(orders_.After(1h), 2);
  EXPECT_LE(Bill(summary), 1.05 * Bill(Try(scenario, "static", {})->summary));
}

TEST_F(NodesOnlyTest, ARampIsKeptWithNodesThatTakeTenMinutes) {
  nodes().startup = 10min;
  EXPECT_GE(Run(With(Shaped(120, [](int minute) { return 2 + (3 * minute); }))).all.InTimeShare(), 0.99);
}

TEST_F(NodesOnlyTest, BurstsShorterThanASecondAreServed) {
  nodes().startup = 5s;
  std::vector<double> counts(size_t{100} * 3600);
  for (size_t bin = 0; bin < counts.size(); bin += 400) counts[bin] = 30;
  const Summary summary = Run(With(Trace::FromCounts(counts, 10ms)));
  EXPECT_GE(summary.all.InTimeShare(), 0.99);
  EXPECT_LE(summary.cost.nodes, 0.6);
}

TEST_F(NodesOnlyTest, AnHourlySpikeIsMetFromHistoryAndGivenUpOnceItStops) {
  const auto hourly = [](int minute) { return minute % 60 == 30 ? 200 : 10; };
  Scenario scenario = With(Shaped(600, [&](int minute) { return minute < 240 ? hourly(minute) : 10; }));
  scenario.histories = {Shaped(600, hourly)};
  const Summary summary = Run(scenario);
  EXPECT_GE(summary.all.InTimeShare(), 0.995);
  EXPECT_LT(summary.cost.nodes, 1.5);  // One node throughout would cost 1, and enough for the spike 9.
  EXPECT_EQ(orders_.After(7h), 0);
}

TEST_F(NodesOnlyTest, ALongerWindowSpendsTheAllowanceAndKeepsWithinIt) {
  const Trace noisy = Shaped(720, [](int minute) {
    return 70 + (15 * std::sin(minute * minute)) + (20 * std::sin(minute / 100.0));
  });
  const Summary hourly = Run(With(noisy));
  service().slo.window = 12h;
  const Summary lenient = Run(With(noisy));
  EXPECT_GE(hourly.all.SloWindowShare(), 0.95);
  EXPECT_NEAR(lenient.all.InTimeShare(), 0.994, 0.004);
  EXPECT_LT(Bill(lenient), 0.95 * Bill(hourly));
}

TEST_F(NodesOnlyTest, AScheduleHasReplicasReadyAtItsStartAndNoLonger) {
  for (const std::string need : {R"("requestsPerSecond": 200)", R"("minReplicas": 10)"}) {
    SCOPED_TRACE(need);
    const Json entry =
        Json::parse(R"({"start": "10:00", "duration": "10m", "timeZone": "Asia/Tokyo", )" + need + "}");
    ASSERT_TRUE(Fields::Parse(entry, "", Fields::Unknown::kRefuse, [&](Fields& fields) {
                  service().schedule = {ReadScheduleEntry(fields)};
                }).ok());
    const Summary summary = Run(With(Steps({{1h, 10}, {10min, 200}, {50min, 10}})));
    EXPECT_GE(summary.all.InTimeShare(), 0.995);
    EXPECT_LT(summary.cost.nodes, 0.45);
  }
}

TEST_F(NodesOnlyTest, TheQueueFormulaForetellsWhatTheDispatcherMisses) {
  for (const auto& [replicas, rate] : {std::pair(1, 20.0), {1, 28.0}, {4, 97.0}}) {
    const Summary summary =
        Try(With(Steps({{1h, rate}})), "static", {.floor = replicas, .deadline_queue = true})->summary;
    RateHistogram steady;
    steady.Add(rate);
    steady.Total();
    const double foretold =
        Overflow({.capacity = 25.0 * replicas, .batch_time = 40ms, .patience = 260ms}).Of(steady) / rate;
    EXPECT_NEAR(foretold / (1 - summary.all.InTimeShare()), 1.2, 0.4) << replicas << " at " << rate;
  }
}

}  // namespace
}  // namespace spillway::simulator
