#include "tests/planner/steady.h"

namespace spillway {
namespace {

class ModesTest : public ServicePlannerTest {
 protected:
  void Recommend(int replicas) {
    service().mode = Mode::kRecommend;
    user_deployment_ = {
        .name = "old", .selector = "app in (old)", .requests = {{"cpu", 2}}, .replicas = replicas};
  }
};

TEST_F(ModesTest, HoldFollowsNeitherTrafficNorEditsAndManageCatchesUp) {
  const Plan held = Run(100).plan;
  service().mode = Mode::kHold;
  EXPECT_EQ(Run(0).plan, held);
  service().variants[0].template_hash = "edited";
  EXPECT_EQ(Run(200).plan, held);
  service().mode = Mode::kManage;
  EXPECT_EQ(Fleet(200, 15s), "8 x heavy canary, 8 x heavy");
}

TEST_F(ModesTest, HoldGivesWayToTheCostLimit) {
  const Plan held = Run(200).plan;
  service().mode = Mode::kHold;
  service().limits.max_cost_per_hour = held.node_cost_per_hour / 2;
  EXPECT_EQ(Run(200).plan.groups.at(0).replicas, held.groups[0].replicas / 2);
}

TEST_F(ModesTest, HoldSharesAnEndpointsConcurrencyAndClaimsNoRoomForRefusedPods) {
  refused_[OnlyGroup(100).name] = 1;
  service().mode = Mode::kHold;
  market_.Record("other", {{"functions", {.need = 1024}}});
  EXPECT_LT(Run(100, 10s).plan.endpoints.at(0).max_instances, 100);
  EXPECT_EQ(market_.OfferOf("small", nodes(), "other").others, 2);
  pools.erase("functions");
  EXPECT_EQ(Run(100, 10s).plan.Summary(), "4 x heavy, 0 warm");
}

TEST_F(ModesTest, TheUsersPodsServeWhileThereIsNothingToTakeOver) {
  RemoveEndpoint();
  Recommend(10);
  market_.Record("other", {{"small", {.nodes = 100}}});
  Run(100);
  service().mode = Mode::kManage;
  EXPECT_EQ(Fleet(100), "10 x your old retiring");
}

TEST_F(ModesTest, ANewServiceOnHoldGetsAFirstPlan) {
  RemoveEndpoint();
  service().mode = Mode::kHold;
  EXPECT_EQ(Fleet(std::nullopt), "1 x heavy");
  EXPECT_EQ(Fleet(200), "1 x heavy");
}

TEST_F(ModesTest, RecommendRunsNothingAndBillsBothOnPaper) {
  Recommend(10);
  EXPECT_EQ(Run(100, 1h).plan.Summary(), "10 x your old");
  EXPECT_EQ(market_.OfferOf("small", nodes(), "other").others, 0);
  const Recommendation advice = decision_.recommendation.value_or(Recommendation());
  EXPECT_THAT(advice.summary, testing::StartsWith("4 x heavy"));
  EXPECT_NEAR(advice.watched / 1h, 1, 0.01);
  EXPECT_NEAR(advice.target_cost, 10 * 0.1, 0.01);
  EXPECT_NEAR(advice.cost_per_hour, 0.4 + 0.01, 0.005);  // Four nodes and two gateways.
  EXPECT_NEAR(advice.cost, advice.cost_per_hour, 0.005);

  // A rise also costs what would have spilled while more nodes started.
  const Recommendation later = Run(200, 1h).recommendation.value_or(Recommendation());
  EXPECT_GT(later.cost - advice.cost, later.cost_per_hour + (0.8 * 90 * 100 * 2.8e-6));
}

TEST_F(ModesTest, RecommendTakesTheSpeedOfAnUnprofiledVariantFromTheTarget) {
  profiles.clear();
  Recommend(10);
  const auto summary = [&] { return Run(100).recommendation.value_or(Recommendation()).summary; };
  EXPECT_THAT(summary(), testing::StartsWith("10 x heavy"));
  corrections_[UserGroupName("heavy")].slowdown = 45ms / kUnprofiled.p50;
  EXPECT_THAT(summary(), testing::StartsWith("5 x heavy"));
}

TEST_F(ModesTest, EachSideServesUntilTheOtherIsReady) {
  service().max_unavailable = 100;
  Recommend(10);
  Run(100);
  delivering_ = false;
  service().mode = Mode::kManage;
  EXPECT_EQ(Fleet(100, 1min), "4 x heavy, 10 x your old retiring");
  delivering_ = true;
  EXPECT_EQ(Fleet(100, 10s), "4 x heavy");

  delivering_ = false;
  ready_.erase(UserGroupName("heavy"));
  Recommend(0);
  EXPECT_EQ(Fleet(100, 1min), "1 x your old, 4 x heavy retiring");
  delivering_ = true;
  EXPECT_EQ(Run(100, 10s).plan.Summary(), "1 x your old");
}

}  // namespace
}  // namespace spillway
