// Services that are idle, small or many.

#include "tests/simulator/world.h"

namespace spillway::simulator {
namespace {

class SmallModelsTest : public testing::Test, protected Fixture {
 protected:
  SmallModelsTest() {
    RemoveEndpoint();
    service().variants.resize(1);
  }

  Summary Run(const Trace& trace, int rows = 1) {
    recorder_ = {};
    return Simulate(
        {.manifests = *this, .traces = std::vector(services.size(), trace), .rows_per_request = rows},
        {.observers = {&recorder_}});
  }
  // Replaces the service with `count` that are like it.
  void Multiply(int count) {
    const Manifests one = *this;
    services.clear();
    for (int i = 0; i < count; ++i) {
      services.push_back(one.services[0]);
      profiles.push_back(one.profiles[0]);
      services.back().name = profiles.back().service = std::format("tag-{}", i);
    }
  }

  Recorder recorder_;
};

TEST_F(SmallModelsTest, AnIdleReplicaGoesAfterItsTimeoutAndTheNextRequestsWaitForAnother) {
  service().limits = {.idle_timeout = 10min};
  const Summary summary = Run(Steps({{5min, 1}, {3h, 0}, {5min, 1}, {30min, 0}}));
  // A node takes 90 s to be Ready, which is three times what a request may otherwise wait.
  EXPECT_EQ(summary.all.refused, 0);
  EXPECT_NEAR(summary.cost.nodes / nodes().price_per_hour * 60, 2 * (5 + 10), 6);
  EXPECT_TRUE(recorder_.plans.back().second.groups.empty());
}

TEST_F(SmallModelsTest, RequestsThatComeWithinTheTimeoutKeepTheirReplica) {
  service().limits = {.idle_timeout = 15min};
  std::vector<double> counts(240);
  for (size_t minute = 0; minute < counts.size(); minute += 12) counts[minute] = 1;
  const Summary summary = Run(Trace::FromCounts(counts, 1min));
  EXPECT_EQ(summary.all.in_time, summary.all.requests);
}

TEST_F(SmallModelsTest, ARequestWaitsForAReplicaThatNeverComesOnlySoLong) {
  service().limits = {};
  const Summary summary = Simulate({.manifests = *this,
                                    .traces = {Steps({{5min, 0}, {1min, 1}, {20min, 0}})},
                                    .hardships = {.barren_pools = {"small"}}});
  EXPECT_EQ(summary.all.refused, 60);
}

TEST_F(SmallModelsTest, ServicesThatShareGatewaysPayForOnePairAndTheirCostsAddUp) {
  heavy_shapes() = {ShapeOf(0.3, 1, {{1, 40ms}})};
  Multiply(6);
  const Summary apart = Run(Steps({{1h, 1}}));
  for (InferenceService& each : services) each.gateway.shared = true;
  services.back().slo.latency = 20ms;
  const Summary shared = Run(Steps({{1h, 1}}));
  EXPECT_NEAR(shared.cost.gateway, apart.cost.gateway / 6, 1e-9);

  Cost sum;
  for (const Quality& each : shared.services) sum += each.cost;
  EXPECT_NEAR(sum.Total(), shared.cost.Total(), 1e-9);
  EXPECT_NEAR(shared.services[0].cost.nodes, nodes().price_per_hour / 6, 0.005);
  EXPECT_TRUE(shared.services.front().keeps_objective);
  EXPECT_FALSE(shared.services.back().keeps_objective);
}

TEST_F(SmallModelsTest, ATimeSliceIsPlannedForItsShareUnlessItWasMeasuredWithNeighbours) {
  nodes().allocatable["nvidia.com/gpu"] = nodes().time_slices = 4;
  heavy_shapes() = {ShapeOf(0.25, 1, {{1, 10ms}})};
  heavy_shapes()[0].resources["nvidia.com/gpu"] = 1;
  const auto planned = [&] { return BuildCatalog(service(), pools, profiles).options.at(0); };
  EXPECT_EQ(planned().per_node, 4);
  EXPECT_NEAR(planned().group.batches[0].p50 / 1ms, 40, 0.01);
  heavy_shapes()[0].neighbours = 3;
  EXPECT_NEAR(planned().group.batches[0].p50 / 1ms, 10, 0.01);

  // Where the neighbours turn out to be idle, traffic shows that fewer slices will do.
  heavy_shapes()[0].neighbours = 0;
  const Summary summary =
      Simulate({.manifests = *this, .traces = {Steps({{30min, 200}})}, .hardships = {.slowdown = 0.25}},
               {.observers = {&recorder_}});
  EXPECT_TRUE(summary.keeps_objectives);
  EXPECT_GE(recorder_.plans.front().second.groups.at(0).replicas, 8);
  EXPECT_LE(recorder_.plans.back().second.groups.at(0).replicas, 4);
}

TEST_F(SmallModelsTest, RequestsOfSeveralRowsAreNeitherSplitNorPlannedAsOne) {
  // A replica takes 100 rows a second alone, and 150 in pairs of requests.
  heavy_shapes() = {ShapeOf(2, 1, {{6, 60ms}, {12, 80ms}})};
  heavy_shapes()[0].answers_checked = true;
  const Summary summary = Run(Steps({{30min, 100}}), 6);
  EXPECT_TRUE(summary.keeps_objectives);
  EXPECT_EQ(recorder_.rows["heavy"], 6 * (summary.all.requests - summary.all.refused));
  EXPECT_THAT(recorder_.plans.back().second.groups.at(0).replicas, testing::AnyOf(5, 6));
}

}  // namespace
}  // namespace spillway::simulator
