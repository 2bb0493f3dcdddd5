#include "lib/api/spending.h"

#include <gtest/gtest.h>

#include "lib/api/node_costs.h"
#include "lib/api/plan.h"

namespace spillway {
namespace {

constexpr TimePoint kNoon{12h};
constexpr int64_t kNoonMinute = int64_t{12} * 60;

TEST(SpendingTest, AddsUpRunsAndCountsNoCopyTwice) {
  const Spending::Account early{.pod = "a", .as_of = kNoon, .by_minute = {{kNoonMinute, 1}}};
  const Spending::Account late{.pod = "a", .as_of = kNoon + 1min, .by_minute = {{kNoonMinute, 2}}};
  const Spending::Account restarted{
      .pod = "a", .opened = kNoon + 2min, .as_of = kNoon + 3min, .by_minute = {{kNoonMinute + 3, 4}}};
  Spending spending;
  for (const auto& account : {early, restarted, late, early, restarted}) spending.Merge(account);
  EXPECT_EQ(spending.LastHour(kNoon + 5min), 6);
  EXPECT_EQ(spending.LastHour(kNoon + 62min), 4);
  EXPECT_EQ(*ParseSpending(ToJson(spending)), spending);
  spending.Expire(kNoon + 2h);
  EXPECT_EQ(spending.accounts().size(), 1);
}

TEST(SpendingTest, AGatewayThatHasGoneIsTakenToHaveSpentAtItsLastRateUntilThen) {
  Spending spending;
  spending.Merge({.pod = "a", .as_of = kNoon, .per_second = 0.01});
  EXPECT_EQ(spending.LastHour(kNoon + 1min), 0);
  spending.CloseAllBut({"b"}, kNoon + 30s);
  EXPECT_DOUBLE_EQ(spending.LastHour(kNoon + 1min), 0.3);
  spending.Merge({.pod = "a", .as_of = kNoon + 40s, .by_minute = {{kNoonMinute, 0.1}}});
  EXPECT_DOUBLE_EQ(spending.LastHour(kNoon + 1min), 0.1);
}

TEST(SpendingTest, AStatusOfTheFirstReleaseOpensWhole) {
  const Json status = Json::parse(
      R"({"observed": {"callsCostLastHour": 0.26}, "plan": {"reason": "ScaledUp", "nodeCostPerHour": 0.17,
    "groups": [{"name": "0a1b", "variant": "int8", "pool": "p", "modelName": "m", "concurrency": 1, "batchSize": 4, "port": 80, "replicas": 2}]}})");
  EXPECT_EQ(SpendingIn(status, kNoon).LastHour(kNoon + 59min), 0.26);
  const Plan plan = *ParsePlan(status["plan"]);
  EXPECT_EQ(plan.groups.at(0).replicas, 2);
  EXPECT_EQ(plan.open, std::nullopt);
  EXPECT_EQ(plan.node_costs.Committed(plan.node_cost_per_hour, kNoon), 0.17);
  EXPECT_EQ(*ParsePlan(ToJson(plan)), plan);
}

TEST(NodeCostsTest, ABurstCostsItsOwnLengthAndTheUsualFleetTheWholeHour) {
  NodeCosts costs{.release = 3min};
  costs.Record(1, kNoon - 2h);
  costs.Record(7, kNoon - 5min);
  EXPECT_DOUBLE_EQ(costs.Committed(7, kNoon), 1 + (6 * 8.0 / 60));
  EXPECT_DOUBLE_EQ(costs.Affordable(2, 3min, kNoon), 11);
  EXPECT_NEAR(costs.Affordable(2, 3min, kNoon + 3min), 1, 1e-9);
}

TEST(NodeCostsTest, AFleetThatCostsJustTheLimitCanStay) {
  NodeCosts costs{.release = 3min};
  costs.Record(0.3, kNoon - 5h);
  EXPECT_EQ(costs.Affordable(0.3, 3min, kNoon), 0.3);
  EXPECT_GT(costs.Affordable(0.299, 3min, kNoon), 0.28);
}

TEST(NodeCostsTest, KeepsFewStepsAndNeverUnderstates) {
  NodeCosts costs;
  for (int i = 0; i < 600; ++i) costs.Record(1 + (i % 2), kNoon + (i * 6s));
  EXPECT_LE(costs.steps.size(), 64);
  EXPECT_GE(costs.Sustained(0, kNoon + 1h), 1.5);
}

}  // namespace
}  // namespace spillway
