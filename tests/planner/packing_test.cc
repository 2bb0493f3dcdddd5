#include "planner/rollout/packing.h"

#include <gmock/gmock.h>

namespace spillway {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

// Nodes of two cores, and a group `g` of one-core replicas.
class PackingTest : public testing::Test {
 protected:
  PoolState::Node& AddNode(const std::string& name, int pods) {
    for (int i = 0; i < pods; ++i)
      state_.pods.push_back({.name = name + std::to_string(i), .group = "g", .node = name, .ready = true});
    group().replicas += pods;
    group().planned += pods;
    ++state_.count;
    return state_.nodes.emplace_back(PoolState::Node{.name = name, .room = pool_.allocatable});
  }
  PoolState::Group& group() {
    return state_.groups.try_emplace("g", PoolState::Group{.requests = {{"cpu", 1}}}).first->second;
  }
  [[nodiscard]] PoolStep Step() const { return PackPool(pool_, state_); }

  NodePool pool_{.allocatable = {{"cpu", 2}}, .scaling = Scaling::kScaleTarget};
  PoolState state_;
};

TEST_F(PackingTest, OrdersNodesForAllServicesTogether) {
  AddNode("a", 1);
  state_.groups["small"] = {.requests = {{"cpu", 0.5}}, .planned = 2};
  state_.groups["whole"] = {.requests = {{"cpu", 2}}, .planned = 2};
  EXPECT_EQ(Step().count, 3);
  pool_.max = 2;
  EXPECT_EQ(Step().count, 2);
}

TEST_F(PackingTest, OrdersNothingForAPodThatNoNodeCouldHold) {
  state_.groups["gpu"] = {.requests = {{"nvidia.com/gpu", 1}}, .planned = 3};
  EXPECT_EQ(Step().count, 0);
}

TEST_F(PackingTest, KeepsAMarkedNodeThatHasSinceBeenGivenAPod) {
  AddNode("marked", 1).condemned = true;
  AddNode("other", 1);
  EXPECT_EQ(Step().count, 2);
  EXPECT_THAT(Step().cordon, ElementsAre("marked"));
}

TEST_F(PackingTest, ShrinksByCordoningThenEmptyingThenRemoving) {
  AddNode("half", 1);
  AddNode("full", 2);
  group().planned = 2;
  PoolStep step = Step();
  EXPECT_THAT(step.cordon, ElementsAre("half"));
  EXPECT_THAT(step.deletion_costs, ElementsAre(Pair("half0", -1)));
  EXPECT_THAT(step.replicas, ElementsAre(Pair("g", 2)));
  EXPECT_EQ(step.count, 2);

  state_.nodes[0].draining = state_.pods[0].terminating = true;
  EXPECT_THAT(Step().condemn, IsEmpty());
  state_.pods.erase(state_.pods.begin());
  step = Step();
  EXPECT_THAT(step.condemn, ElementsAre("half"));
  EXPECT_EQ(step.count, 1);
}

TEST_F(PackingTest, AWaitingReplicaGetsAnEmptyNodeBeforeOneThatIsStillDraining) {
  AddNode("draining", 2);
  for (PoolState::Pod& pod : state_.pods) pod.terminating = true;
  AddNode("empty", 0);
  EXPECT_THAT(Step().cordon, ElementsAre("draining"));
}

TEST_F(PackingTest, LowersTheCountOnceForEachMark) {
  AddNode("kept", 2);
  PoolState::Node& marked = AddNode("marked", 0);
  marked.draining = marked.condemned = true;
  EXPECT_EQ(Step().count, 1);
  state_.count = 1;
  EXPECT_EQ(Step().count, 1);
}

TEST_F(PackingTest, DoesNotShrinkWhileAnotherMachineCouldGoInstead) {
  AddNode("busy", 2).marked_by_another = true;
  AddNode("empty", 0).draining = true;
  EXPECT_EQ(Step().count, 2);
  state_.nodes[0].marked_by_another = false;
  state_.count = 3;
  EXPECT_EQ(Step().count, 3);
}

TEST_F(PackingTest, KeepsTheNodesOfOthersAndTheMinimum) {
  AddNode("theirs", 0).removable = false;
  AddNode("a", 0);
  AddNode("b", 0);
  pool_.min = 2;
  EXPECT_THAT(Step().cordon, ElementsAre("b"));
}

TEST_F(PackingTest, ReclaimsADrainingNodeBeforeOrderingOne) {
  AddNode("a", 2);
  AddNode("b", 0).draining = true;
  group().planned = 4;
  EXPECT_THAT(Step().uncordon, ElementsAre("b"));
  EXPECT_EQ(Step().count, 2);
}

TEST_F(PackingTest, ConsolidatesByStartingTheReplacementFirst) {
  for (const Scaling scaling : {Scaling::kScaleTarget, Scaling::kAutoscaler}) {
    pool_.scaling = scaling;
    state_ = {};
    AddNode("a", 1);
    AddNode("b", 1);
    EXPECT_THAT(Step().cordon, ElementsAre("b"));
    EXPECT_THAT(Step().replicas, ElementsAre(Pair("g", 3)));

    state_.nodes[1].draining = true;
    group().replicas = 3;
    state_.pods.push_back({.name = "new", .group = "g", .node = "a"});
    EXPECT_THAT(Step().replicas, IsEmpty());
    state_.pods.back().ready = true;
    EXPECT_THAT(Step().replicas, ElementsAre(Pair("g", 2)));
  }
}

TEST_F(PackingTest, GathersSmallReplicasToMakeRoomOnAFullPool) {
  pool_.max = 2;
  AddNode("a", 1);
  AddNode("b", 1);
  state_.groups["large"] = {.requests = {{"cpu", 2}}, .planned = 1, .replicas = 1};
  state_.pods.push_back({.name = "waiting", .group = "large"});
  EXPECT_THAT(Step().cordon, ElementsAre("b"));
  state_.nodes[1].draining = true;
  EXPECT_THAT(Step().uncordon, IsEmpty());
  state_.pods[1].node = "a";
  EXPECT_THAT(Step().uncordon, ElementsAre("b"));
}

TEST_F(PackingTest, ShrinksAGroupOfWhichNothingIsReady) {
  AddNode("a", 1);
  AddNode("b", 1);
  for (PoolState::Pod& pod : state_.pods) pod.ready = false;
  group().planned = 1;
  EXPECT_THAT(Step().replicas, ElementsAre(Pair("g", 1)));
}

TEST_F(PackingTest, HandsAnEmptiedNodeBackToItsAutoscaler) {
  pool_.scaling = Scaling::kAutoscaler;
  AddNode("a", 0).draining = true;
  EXPECT_THAT(Step().uncordon, ElementsAre("a"));
  EXPECT_THAT(Step().condemn, IsEmpty());
}

TEST_F(PackingTest, ReplacesADoomedNodeAtOnce) {
  AddNode("spot", 2).doomed = true;
  EXPECT_THAT(Step().cordon, ElementsAre("spot"));
  EXPECT_THAT(Step().replicas, ElementsAre(Pair("g", 4)));
  EXPECT_EQ(Step().count, 2);
}

TEST_F(PackingTest, DiskThatThePoolDoesNotListLimitsNothing) {
  group() = {.requests = {{"cpu", 1}, {"ephemeral-storage", 1e10}}, .planned = 4};
  EXPECT_EQ(Step().count, 2);
}

}  // namespace
}  // namespace spillway
