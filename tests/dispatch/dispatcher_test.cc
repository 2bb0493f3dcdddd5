#include <gmock/gmock.h>

#include <random>

#include "tests/dispatch/harness.h"

namespace spillway {
namespace {

using testing::ElementsAre;
using Sent = Harness::Sent;

Group Batching(int size, Seconds one, Seconds full) {
  Group group = Nodes("vm", one);
  group.batch_size = size;
  group.batches.push_back({size, full, full});
  return group;
}

TEST(DispatcherTest, SpillsOnlyWhatWouldBeLateOnNodes) {
  Harness h;
  h.Add(Nodes("vm", 50ms), 1);
  h.Add(Function(60ms, 10));
  h.Submit(9);
  h.Run(1s);
  EXPECT_EQ(h.InTimeAt("vm"), 5);
  EXPECT_EQ(h.InTimeAt("function"), 4);
}

TEST(DispatcherTest, MergesWhatWaitsUpToThePlannedSize) {
  Harness h;
  h.Add(Batching(4, 20ms, 40ms), 1);
  h.Submit(7);
  h.Run(1s);
  ASSERT_EQ(h.sent.size(), 3);
  EXPECT_THAT(h.sent[0].requests, ElementsAre(0));
  EXPECT_THAT(h.sent[1].requests, ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(h.sent[2].requests, ElementsAre(5, 6));
}

TEST(DispatcherTest, MergesOnlyEqualKeysWithinTheByteLimit) {
  Harness h;
  h.routes.max_batch_bytes = 100;
  h.Add(Batching(8, 20ms, 40ms), 1);
  for (const uint64_t key : {9, 1, 2, 0, 1, 0, 2, 1}) h.Submit(1, {.bytes = 40, .merge_key = key});
  h.Run(1s);
  std::vector<std::vector<RequestId>> batches;
  batches.reserve(h.sent.size());
  for (const Sent& call : h.sent) batches.push_back(call.requests);
  EXPECT_EQ(batches, (std::vector<std::vector<RequestId>>{{0}, {1, 4}, {2, 6}, {3}, {5}, {7}}));
}

TEST(DispatcherTest, OneBadRequestFailsAlone) {
  Harness h;
  h.Add(Batching(4, 20ms, 40ms), 1);
  h.outcome = [](const Sent& call) {
    return std::ranges::count(call.requests, 2) > 0 ? Outcome::kRejected : Outcome::kAnswered;
  };
  h.Submit(4);
  h.Run(2s);
  EXPECT_EQ(h.sent.size(), 5);
  EXPECT_EQ(h.ended.size(), 4);
  EXPECT_EQ(h.dispatcher.Report(0, h.now).seconds[0].missed, 1);
}

TEST(DispatcherTest, LateRequestsWaitBehindThoseThatCanStillMakeIt) {
  Harness h;
  h.Add(Nodes("vm", 50ms), 1);
  h.Submit(40);
  h.Run(500ms);
  const RequestId fresh = h.Submit();
  h.Run(5s);
  EXPECT_LE(h.ended.at(fresh).latency, 101ms);
  EXPECT_EQ(h.ended.size(), 41);
}

TEST(DispatcherTest, AtThreeTimesCapacityMostOfThatCapacityIsStillInTime) {
  const struct {
    int size;
    Seconds one;
    Seconds full;
    int replicas;
  } cases[] = {{8, 45ms, 80ms, 2}, {32, 20ms, 130ms, 1}};
  for (const auto& c : cases) {
    Harness h;
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the test must repeat.
    h.slowdown = [&](const Sent&) { return random() % 30 == 0 ? 2 : 1; };
    h.Add(Batching(c.size, c.one, c.full), c.replicas);
    const Seconds per_row = c.full * (31. / 30) / c.size / c.replicas;  // With those stalls.
    for (const TimePoint end = h.now + 30s; h.now < end; h.Run(per_row / 3)) h.Submit();
    EXPECT_GT(h.InTimeAt("vm"), 0.9 * 30s / per_row) << c.size;
  }
}

TEST(DispatcherTest, RefusesPastTheQueueAndTheWait) {
  Harness h;
  h.routes.max_waiting = 2;
  h.Add(Nodes("vm", 50ms), 0);
  h.Submit(3);
  EXPECT_EQ(h.ended.at(2).verdict, Verdict::kQueueFull);
  h.Run(32s);
  EXPECT_EQ(h.ended.at(0).verdict, Verdict::kWaitedTooLong);
  EXPECT_EQ(h.dispatcher.waiting(), 0);
}

TEST(DispatcherTest, RescuesWhatWaitsBehindAHungReplica) {
  Harness h;
  h.Add(Nodes("vm", 50ms), 1);
  h.Add(Function(60ms, 4));
  h.slowdown = [](const Sent& call) { return call.backend == "vm" ? 1000 : 1; };
  h.Submit(4);
  h.Run(1s);
  EXPECT_EQ(h.InTimeAt("function"), 3);
}

TEST(DispatcherTest, AFailingReplicaRestsAndItsRequestsGoElsewhere) {
  Harness h;
  h.Add(Nodes("vm", 10ms), 2);
  h.outcome = [](const Sent& call) { return call.address == "vm0" ? Outcome::kFailed : Outcome::kAnswered; };
  for (int i = 0; i < 100; ++i) {
    h.Submit();
    h.Run(50ms);
  }
  EXPECT_EQ(h.InTimeAt("vm"), 100);
  EXPECT_LE(std::ranges::count(h.sent, "vm0", &Sent::address), 7);
}

TEST(DispatcherTest, TheLastTryOfWhatAnEndpointFailsGoesToAReplica) {
  Harness h;
  h.Add(Nodes("vm", 200ms), 1);
  h.Add(Function(10ms, 5));
  h.outcome = [](const Sent& call) {
    return call.backend == "function" && std::ranges::count(call.requests, 1) > 0 ? Outcome::kFailed
                                                                                  : Outcome::kAnswered;
  };
  h.Submit(2);
  h.Run(1s);
  EXPECT_EQ(h.ended.at(1).backend, "vm");
}

TEST(DispatcherTest, OneRequestThatKeepsFailingDoesNotRestAnEndpoint) {
  Harness h;
  h.Add(Function(10ms, 5));
  h.outcome = [](const Sent&) { return Outcome::kFailed; };
  h.Submit();
  h.Run(50ms);
  ASSERT_EQ(h.sent.size(), 3);
  EXPECT_GT(h.dispatcher.warm(), 0);
}

TEST(DispatcherTest, ARemovedReplicaGetsNothingMore) {
  Harness h;
  h.Add(Nodes("vm", 50ms), 2);
  h.Submit(6);
  h.routes.replicas["vm"] = {"vm1"};
  h.Route();
  h.Run(1s);
  EXPECT_EQ(std::ranges::count(h.sent, "vm0", &Sent::address), 1);
  EXPECT_EQ(h.InTimeAt("vm"), 6);
}

TEST(DispatcherTest, ACancelledRequestIsNeitherSentNorFinished) {
  Harness h;
  h.Add(Nodes("vm", 50ms), 1);
  h.Submit(3);
  h.dispatcher.Cancel(0, h.now);
  h.dispatcher.Cancel(1, h.now);
  h.Run(1s);
  EXPECT_EQ(h.sent.size(), 2);
  EXPECT_THAT(h.ended, ElementsAre(testing::Key(2)));
}

TEST(DispatcherTest, TheMostAccurateVariantThatIsInTimeServes) {
  Harness h;
  h.routes.accuracy.floor = 70;
  h.Add(Nodes("worst", 1ms, 60), 1);
  h.Add(Nodes("light", 10ms, 75), 1);
  h.Add(Nodes("best", 100ms, 80), 1);
  h.Submit(40);
  h.Run(5s);
  EXPECT_EQ(h.InTimeAt("best"), 2);
  EXPECT_GE(h.InTimeAt("light"), 28);
  EXPECT_EQ(std::ranges::count(h.sent, "worst", &Sent::backend), 0);
}

TEST(DispatcherTest, TheMeanAccuracyHoldsUnderOverload) {
  Harness h;
  h.routes.accuracy.mean = 78;
  h.Add(Nodes("light", 1ms, 72), 1);
  h.Add(Nodes("best", 50ms, 80), 1);
  for (int i = 0; i < 6000; ++i) {
    h.Submit();
    h.Run(10ms);
  }
  const auto light = std::ranges::count(h.sent, "light", &Sent::backend);
  EXPECT_LE(light, h.sent.size() / 4);
  EXPECT_GE(light, h.sent.size() / 5);
}

TEST(DispatcherTest, ARaisedFloorAppliesOnceSomethingThatMeetsItCanAnswer) {
  Harness h;
  h.Add(Nodes("light", 1ms, 72), 1);
  h.routes.accuracy.floor = 75;
  h.Add(Nodes("best", 50ms, 80), 0);
  h.Submit();
  h.routes.replicas["best"] = {"best0"};
  h.Route();
  h.routes.replicas.erase("best");
  h.Route();
  h.Submit();
  h.Run(1min);
  EXPECT_EQ(h.ended.at(0).backend, "light");
  EXPECT_EQ(h.ended.at(1).verdict, Verdict::kWaitedTooLong);
}

TEST(DispatcherTest, CallsThatFailEarnNoCreditForLighterAnswers) {
  Harness h;
  h.routes.accuracy.mean = 78;
  h.Add(Nodes("light", 1ms, 72), 1);
  h.Add(Nodes("best", 50ms, 80), 1);
  h.outcome = [](const Sent& call) {
    return call.backend == "best" ? Outcome::kRejected : Outcome::kAnswered;
  };
  h.Submit(100);
  h.Run(10s);
  EXPECT_EQ(std::ranges::count(h.sent, "light", &Sent::backend), 0);
}

TEST(DispatcherTest, KeepsThePlannedInstancesWarmWithFewCalls) {
  Harness h;
  h.Add(Function(60ms, 5));
  h.Run(1000s);
  EXPECT_EQ(h.dispatcher.warm(), 5);
  EXPECT_EQ(h.sent.size(), 5 * 12);
  EXPECT_EQ(std::ranges::count(h.sent, true, &Sent::cold), 0);
}

TEST(DispatcherTest, TakesNoAnsweredBurstForWarmInstancesWhereTheyAreNotKept) {
  for (const auto& [max_warm, warm] : {std::pair<std::optional<int>, int>{std::nullopt, 7}, {2, 2}}) {
    Harness h;
    PlannedEndpoint endpoint = Function(60ms, 2);
    endpoint.max_warm = max_warm;
    h.Add(endpoint);
    h.Submit(100);
    h.Run(20s);
    h.Submit();
    EXPECT_EQ(h.dispatcher.warm(), warm);
  }
}

TEST(DispatcherTest, StartsInstancesOnlyForABacklogThatWouldLast) {
  for (const auto& [requests, cold_starts] : {std::pair{15, 0}, {100, 5}}) {
    Harness h;
    h.Add(Function(60ms, 2));
    h.Submit(requests);
    h.Run(10s);
    EXPECT_EQ(std::ranges::count(h.sent, true, &Sent::cold), cold_starts);
    EXPECT_EQ(h.ended.size(), requests);
  }
}

TEST(DispatcherTest, AStallLeavesNoLastingDoubtOfABackEnd) {
  Harness h;
  h.Add(Function(60ms, 20));
  const TimePoint recovers = h.now + 5s;
  h.slowdown = [&](const Sent&) { return h.now < recovers ? 10 : 1; };
  while (h.now < recovers) {
    h.Submit();
    h.Run(25ms);
  }
  h.Run(1min);
  const Correction correction = h.dispatcher.Report(0, h.now).corrections.at("function");
  EXPECT_LT(60ms * correction.slowdown * correction.spread, 0.7 * h.routes.slo.latency);
}

TEST(DispatcherTest, HedgesACallThatLooksColdIfThatIsSafe) {
  for (const uint64_t merge_key : {1, 0}) {
    Harness h;
    h.Add(Function(60ms, 2));
    h.slowdown = [&](const Sent&) { return h.sent.size() == 1 ? 50 : 1; };
    h.Submit(1, {.merge_key = merge_key});
    h.Run(5s);
    EXPECT_EQ(h.sent.size(), 1 + merge_key);
    EXPECT_EQ(h.InTimeAt("function"), merge_key);
    EXPECT_EQ(h.ended_twice, 0);
  }
}

TEST(DispatcherTest, AFailedHedgeLeavesTheRequestToItsFirstCall) {
  Harness h;
  h.Add(Function(60ms, 2));
  h.slowdown = [&](const Sent&) { return h.sent.size() == 1 ? 50 : 1; };
  h.outcome = [&](const Sent& call) { return &call == &h.sent[1] ? Outcome::kRejected : Outcome::kAnswered; };
  h.Submit();
  h.Run(5s);
  EXPECT_GT(h.ended.at(0).latency, 2s);
  EXPECT_EQ(h.ended_twice, 0);
}

TEST(DispatcherTest, FillsBatchesOnlyTowardAnEndpointThatBillsEachCall) {
  for (const bool per_instance : {false, true}) {
    Harness h;
    PlannedEndpoint function = Function(40ms, 8);
    function.batch_size = 4;
    function.batches.push_back({4, 60ms, 60ms});
    function.tariff.per_instance = per_instance;
    h.Add(function);
    for (int i = 0; i < 41; ++i) {
      h.Submit();
      h.Run(20ms);
    }
    h.Run(1s);
    EXPECT_EQ(h.sent.size(), per_instance ? 41 : 11);
    EXPECT_EQ(h.InTimeAt("function"), 41);
  }
}

TEST(DispatcherTest, OverlappingCallsShareThePriceOfAnInstance) {
  const auto cost_of = [](bool per_instance) {
    Harness h;
    PlannedEndpoint function = Function(100ms, 1);
    function.concurrency = 8;
    function.tariff = {.per_second = 1, .per_instance = per_instance};
    h.Add(function);
    const int64_t since = SecondOf(h.now);
    for (int i = 0; i < 400; ++i) {
      h.Submit();
      h.Run(25ms);
    }
    h.Run(2s);
    Traffic total;
    const Statistics statistics = h.dispatcher.Report(since, h.now);
    for (const Traffic& second : statistics.seconds) total += second;
    return total.cost;
  };
  EXPECT_NEAR(cost_of(false), 40, 0.1);
  EXPECT_NEAR(cost_of(true), 10, 2);
}

TEST(DispatcherTest, NeitherBulkNorOversizedRequestsSpill) {
  Harness h;
  h.Add(Batching(4, 50ms, 60ms), 1);
  h.Add(Function(60ms, 10));
  h.Submit(20, {.bytes = 1001});
  h.Submit(8, {.merge_key = 1, .bulk = true});
  h.Run(5s);
  EXPECT_EQ(h.ended.size(), 28);
  EXPECT_EQ(std::ranges::count(h.sent, "function", &Sent::backend), 0);
  EXPECT_THAT(h.sent.back().requests, ElementsAre(24, 25, 26, 27));
}

TEST(DispatcherTest, SpendingStopsAtWhatNodesLeaveOfTheLimit) {
  Harness h;
  h.routes.max_cost_per_hour = 1;
  h.routes.plan.node_cost_per_hour = 0.9;
  h.Add(Function(10ms, 0));
  for (int i = 0; i < 200; ++i) {
    h.Submit();
    h.Run(1s);
  }
  EXPECT_THAT(h.sent.size(), testing::AllOf(testing::Ge(85), testing::Le(100)));
  EXPECT_EQ(h.ended.at(150).verdict, Verdict::kCostLimit);
  EXPECT_TRUE(h.dispatcher.Report(0, h.now).at_cost_limit);
  h.Run(1h);
  EXPECT_FALSE(h.dispatcher.Report(0, h.now).at_cost_limit);
}

TEST(DispatcherTest, TransferToNodesCountsTowardTheLimit) {
  Harness h;
  h.routes.max_cost_per_hour = 1;
  h.routes.plan.node_cost_per_hour = 0.5;
  Group group = Nodes("vm", 1ms);
  group.price_per_gb = 0.1;
  h.Add(group, 1);
  h.Submit(10, {.bytes = kBytesPerGB});
  h.Run(1min);
  EXPECT_EQ(h.sent.size(), 4);
  EXPECT_EQ(h.ended.at(9).verdict, Verdict::kCostLimit);
}

TEST(DispatcherTest, NoMoreCallsAreInFlightThanCouldBePaidForIfAllHung) {
  Harness h;
  h.routes.max_cost_per_hour = 1;
  PlannedEndpoint function = Function(10ms, 50);
  function.warm = 100;
  function.tariff = {.per_second = 0.01};
  h.routes.plan.endpoints = {function};
  h.slowdown = [](const Sent&) { return 1000; };
  h.Route();
  double paid = 0;
  for (const Sent& call : h.sent) paid += 0.01 * call.paid_for.count();
  EXPECT_THAT(paid, testing::AllOf(testing::Gt(0.9), testing::Le(1)));
  h.Run(4s);
  EXPECT_FALSE(h.dispatcher.CanPay(h.sent[0].id, h.now));
}

TEST(RoutesTest, LeaveOutAnEndpointThatTheServiceNoLongerLists) {
  Plan plan{.endpoints = {Function(10ms, 0), Function(10ms, 0)}};
  plan.endpoints[0].url = "https://old.example";
  plan.endpoints[1].url = "https://kept.example";
  const InferenceService service{.variants = {{.endpoints = {{.url = "https://kept.example"}}}}};
  EXPECT_THAT(RoutesOf(service, plan).plan.endpoints, ElementsAre(plan.endpoints[1]));
}

TEST(DispatcherTest, ReportsArrivalsAndHowBackEndsDifferFromTheirProfiles) {
  Harness h;
  h.Add(Nodes("vm", 10ms), 1);
  h.slowdown = [](const Sent&) { return 1.5; };
  for (int second = 0; second < 100; ++second) {
    h.Submit(4, {.rows = 2});
    h.Run(1s);
  }
  const Statistics statistics = h.dispatcher.Report(1090, h.now);
  EXPECT_EQ(statistics.first_second, 1090);
  EXPECT_EQ(statistics.seconds, std::vector(10, Traffic{.rows = 8, .finished = 4, .burst = 8}));
  EXPECT_NEAR(statistics.corrections.at("vm").slowdown, 1.5, 0.02);
  EXPECT_NEAR(statistics.latency.count(), 0.120, 0.002);
  EXPECT_EQ(ParseStatistics(ToJson(statistics))->seconds, statistics.seconds);
}

TEST(DispatcherTest, EveryRequestEndsExactlyOnceWhateverHappens) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    Harness h;
    h.routes.max_waiting = 50;
    h.outcome = [&](const Sent&) {
      return below(4) > 0 ? Outcome::kAnswered : static_cast<Outcome>(below(7));
    };
    h.slowdown = [&](const Sent&) { return below(50) == 0 ? 30 : 0.5 + (below(100) / 100.0); };
    h.Add(Batching(4, 20ms, 40ms), 3);
    h.Add(Function(60ms, 2));
    const Routes whole = h.routes;
    size_t expected = 0;
    for (int step = 0; step < 300; ++step) {
      const int count = 1 + below(8);
      const RequestId last =
          h.Submit(count, {.rows = 1 + below(3), .merge_key = random() % 3, .bulk = below(20) == 0});
      expected += count;
      if (below(10) == 0 && !h.ended.contains(last)) {
        h.dispatcher.Cancel(last, h.now);
        --expected;
      }
      if (below(20) == 0) {
        h.routes = whole;
        h.routes.replicas["vm"].resize(below(4));
        h.routes.plan.groups.resize(below(4) == 0 ? 0 : 1);
        h.routes.plan.endpoints.resize(below(2));
        h.Route();
      }
      h.Run(below(100) * 1ms);
    }
    h.routes = whole;
    h.Route();
    h.Run(300s);
    EXPECT_EQ(h.ended.size(), expected);
    EXPECT_EQ(h.ended_twice, 0);
  }
}

}  // namespace
}  // namespace spillway
