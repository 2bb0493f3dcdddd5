#include "tests/planner/steady.h"

namespace spillway {
namespace {

using testing::HasSubstr;

TEST_F(ServicePlannerTest, KeepsAReplicaOnlyWhileItSavesMoreThanItCosts) {
  EXPECT_EQ(Fleet(8), "nothing");
  EXPECT_EQ(Fleet(58, 1h), "2 x heavy");
  EXPECT_EQ(Fleet(68, 1h), "3 x heavy");
  EXPECT_EQ(Fleet(0, 1h), "nothing");
}

TEST_F(ServicePlannerTest, UsesALighterVariantOnlyWhereAccuracyAllows) {
  EXPECT_EQ(Fleet(200), "8 x heavy");
  service().accuracy.floor = 70;
  EXPECT_EQ(Fleet(200, 1h), "2 x light");
}

TEST_F(ServicePlannerTest, ServesTheMoreAccurateVariantWhenItCostsNoMore) {
  service().accuracy.floor = 70;
  EXPECT_EQ(Fleet(20), "1 x heavy");
}

TEST_F(ServicePlannerTest, ChoosesCoresAndParallelJobsByThroughputForEachNode) {
  heavy_shapes().push_back(ShapeOf(1, 1, {{1, 60ms}}));
  heavy_shapes().push_back(ShapeOf(0.5, 1, {{1, 400ms}}));
  EXPECT_EQ(OnlyGroup(99).resources.at("cpu"), 1);
  EXPECT_EQ(decision_.plan.groups[0].replicas, 6);
  heavy_shapes().push_back(ShapeOf(2, 4, {{1, 40ms}}));
  EXPECT_EQ(OnlyGroup(99).concurrency, 4);
}

TEST_F(ServicePlannerTest, BatchesAsFarAsTheObjectiveAllows) {
  heavy_shapes() = {ShapeOf(2, 1, {{1, 40ms}, {8, 100ms}, {32, 250ms}})};
  EXPECT_EQ(OnlyGroup(160).batch_size, 8);
  service().slo.latency = 1s;
  EXPECT_EQ(OnlyGroup(128).batch_size, 32);
}

TEST_F(ServicePlannerTest, CorrectsTheProfileByWhatCallsTake) {
  corrections_[OnlyGroup(100).name].slowdown = 1.25;
  EXPECT_EQ(Fleet(100), "5 x heavy");
}

TEST_F(ServicePlannerTest, TriesAgainWhatItDroppedForBeingSlow) {
  corrections_[OnlyGroup(100).name].spread = 20;
  EXPECT_EQ(Fleet(100, 1min), "nothing");
  corrections_.clear();
  EXPECT_EQ(Fleet(100, 20min), "4 x heavy");
}

TEST_F(ServicePlannerTest, HoldsTheFleetWithoutStatistics) {
  Run(100);
  EXPECT_EQ(Fleet(std::nullopt, 2h), "4 x heavy");
  EXPECT_EQ(decision_.slo_finding.reason, "NoStatistics");
}

TEST_F(ServicePlannerTest, ANewLeaderContinuesFromThePlan) {
  const Plan running = Run(100).plan;
  planner_ = ServicePlanner(running);
  EXPECT_EQ(Run(std::nullopt, 5s).plan.groups, running.groups);
  EXPECT_EQ(Run(0, 30s).plan.groups, running.groups);
}

TEST_F(ServicePlannerTest, AnUnprofiledServiceRunsItsBestVariantUnmergedAndLearns) {
  profiles.clear();
  service().accuracy.floor = 70;
  RemoveEndpoint();
  const Group& group = OnlyGroup(60);
  EXPECT_EQ(std::tuple(group.variant, group.replicas, group.batch_size), std::tuple("heavy", 1, 1));
  corrections_[group.name].slowdown = 45ms / kUnprofiled.p50;
  EXPECT_EQ(Fleet(90, 2h), "5 x heavy");
}

TEST_F(ServicePlannerTest, AnEditKeepsTheOldReplicasUntilTheNewAreReady) {
  service().canary.steps.clear();
  profiles[0].template_hash = profiles[2].template_hash = service().variants[0].template_hash;
  const std::string old = OnlyGroup(100).name;
  delivering_ = false;
  service().variants[0].template_hash = "edited";
  EXPECT_EQ(Fleet(100, 5min), "4 x heavy, 4 x heavy retiring");
  EXPECT_EQ(decision_.plan.groups[1].name, old);
  ready_[decision_.plan.groups[0].name] = 3;
  EXPECT_EQ(Fleet(100, 5s), "4 x heavy, 1 x heavy retiring");
  delivering_ = true;
  EXPECT_EQ(Fleet(100, 10s), "4 x heavy");
}

TEST_F(ServicePlannerTest, ARolloutOnAFullPoolMakesRoomOnlyWhereThatIsAllowed) {
  service().canary.steps.clear();
  nodes().max = 4;
  Run(100);
  delivering_ = false;
  const std::vector<Endpoint> endpoints = std::exchange(service().variants[0].endpoints, {});
  service().variants[0].template_hash = "edited";
  EXPECT_EQ(Fleet(100, 1min), "4 x heavy, 4 x heavy retiring");
  EXPECT_TRUE(decision_.needs_room);
  service().variants[0].endpoints = endpoints;
  EXPECT_EQ(Fleet(100, 1min), "4 x heavy, 3 x heavy retiring");
  service().max_unavailable = 2;
  EXPECT_EQ(Fleet(100, 1min), "4 x heavy, 2 x heavy retiring");
}

TEST_F(ServicePlannerTest, ACanaryTakesAnOldReplicasRoomOnlyWhereThereIsNoOther) {
  RemoveEndpoint();
  service().max_unavailable = 1;
  service().limits.min_replicas = 2;
  Run(1);
  delivering_ = false;
  service().variants[0].template_hash = "edited";
  EXPECT_EQ(Fleet(1, 1min), "2 x heavy canary, 2 x heavy");
  nodes().max = 2;
  EXPECT_EQ(Fleet(1, 1min), "2 x heavy canary, 1 x heavy");
}

TEST_F(ServicePlannerTest, ARolloutStaysWithinTheCostLimit) {
  RemoveEndpoint();
  service().limits.max_cost_per_hour = 0.4;
  ASSERT_EQ(Fleet(200), "4 x heavy");
  delivering_ = false;
  service().variants[0].template_hash = "edited";
  EXPECT_EQ(Fleet(200, 1min), "4 x heavy");
  EXPECT_TRUE(decision_.needs_room);
  service().max_unavailable = 1;
  EXPECT_EQ(Fleet(200, 1min), "1 x heavy canary, 3 x heavy");
  delivering_ = true;
  EXPECT_EQ(Fleet(200), "4 x heavy");
}

TEST_F(ServicePlannerTest, TheCostLimitOutranksMinReplicasAndHoldsWithoutStatistics) {
  service().limits.min_replicas = 4;
  ASSERT_EQ(Fleet(1), "4 x heavy");
  service().limits.max_cost_per_hour = 0.25;
  EXPECT_EQ(Fleet(std::nullopt), "2 x heavy");
}

TEST_F(ServicePlannerTest, ANodeThatLingersStaysOnTheBill) {
  nodes().linger = 10min;
  service().limits.min_replicas = 2;
  Run(0);
  service().limits.min_replicas = 0;
  EXPECT_EQ(Fleet(0, 9min), "nothing");
  EXPECT_DOUBLE_EQ(decision_.plan.node_cost_per_hour, 0.2);
  EXPECT_EQ(Run(0, 2min).plan.node_cost_per_hour, 0);
}

TEST_F(ServicePlannerTest, AFailedProbeCostsAStuckRolloutNoOldReplica) {
  const std::string old = OnlyGroup(100).name;
  delivering_ = false;
  service().variants[0].template_hash = "edited";
  Run(100, 5s);
  ready_[old] = 0;
  EXPECT_EQ(Fleet(100, 10s), "4 x heavy canary, 4 x heavy");
}

TEST_F(ServicePlannerTest, ANewLeaderWithNoStatisticsKeepsWhatStandsInForAStalledGroup) {
  service().canary.steps.clear();
  Run(100);
  delivering_ = false;
  service().variants[0].template_hash = "edited";
  ASSERT_EQ(Fleet(100, 1h), "1 x heavy, 4 x heavy retiring");
  planner_ = ServicePlanner(decision_.plan);
  EXPECT_EQ(Fleet(std::nullopt, 1min), "1 x heavy, 4 x heavy retiring");
}

TEST_F(ServicePlannerTest, AServiceWithNoReplicaKeepsAnEndpointWhosePoolIsDeleted) {
  ASSERT_EQ(Run(1).plan.Summary(), "3 warm");
  pools.erase("functions");
  delivering_ = false;
  EXPECT_EQ(Run(1, 1min).plan.Summary(), "1 x heavy, 0 warm");
  delivering_ = true;
  EXPECT_EQ(Run(1, 1min).plan.Summary(), "1 x heavy");
}

TEST_F(ServicePlannerTest, NeitherMinReplicasNorAPeersClaimOverfillsAPool) {
  nodes().max = 3;
  heavy_shapes() = {ShapeOf(0.5, 1, {{1, 40ms}})};
  service().limits.min_replicas = 10'000;
  EXPECT_EQ(Fleet(1, 10s), "12 x heavy");
  market_.Record("other", {{"small", {.nodes = 100}}});
  EXPECT_EQ(Fleet(1, 10s), "12 x heavy");
}

TEST_F(ServicePlannerTest, RetiringReplicasGiveAServiceNoRightToAPeersRoom) {
  nodes().max = 6;
  market_.Record("other", {{"small", {.nodes = 2}}});
  Run(100);
  delivering_ = false;
  service().variants[0].template_hash = "edited";
  EXPECT_EQ(Fleet(200, 5min), "4 x heavy canary, 3 x heavy");
}

TEST_F(ServicePlannerTest, ASmallChangeInItsPartOfTheBillRewritesNoPlan) {
  heavy_shapes() = {ShapeOf(1, 1, {{1, 40ms}})};
  packed_nodes_["small"] = 50;
  market_.Record("other", {{"small", {.nodes = 50}}});
  const Plan before = Run(70).plan;
  market_.Record("other", {{"small", {.nodes = 50.5}}});
  EXPECT_EQ(Run(70).plan, before);
}

TEST_F(ServicePlannerTest, TakesOnlyWhatOthersLeaveUnlessItOutranksThem) {
  nodes().max = 5;
  market_.Record("other", {{"small", {.nodes = 3}}, {"functions", {.instances = 990, .need = 4}}}, 10);
  EXPECT_EQ(Fleet(100), "2 x heavy");
  EXPECT_EQ(decision_.plan.endpoints.at(0).max_instances, 10);
  priority_ = 11;
  EXPECT_EQ(Fleet(100), "4 x heavy");
  EXPECT_EQ(market_.OfferOf("small", nodes(), "other", 10).room, 1);
}

TEST_F(ServicePlannerTest, PaysItsPartOfTheNodesThatASharedPoolReallyNeeds) {
  market_.Record("other", {{"small", {.nodes = 0.25}}});
  EXPECT_DOUBLE_EQ(Run(25).plan.node_cost_per_hour, 0.1);
  packed_nodes_["small"] = 1;
  EXPECT_DOUBLE_EQ(Run(25).plan.node_cost_per_hour, 0.08);
}

TEST_F(ServicePlannerTest, IsBilledForANodeThatItGaveUpUntilThatHasGone) {
  const double busy = Run(100).plan.node_cost_per_hour;
  unneeded_nodes_["small"] = 50;
  EXPECT_DOUBLE_EQ(Run(25, 2h).plan.node_cost_per_hour, busy);
  unneeded_nodes_["small"] = 1;
  EXPECT_DOUBLE_EQ(Run(25).plan.node_cost_per_hour, 0.2);
  unneeded_nodes_["small"] = 0;
  EXPECT_DOUBLE_EQ(Run(25).plan.node_cost_per_hour, 0.1);
}

TEST_F(ServicePlannerTest, GoesElsewhereWhileAPoolDeliversNothing) {
  AddPool("dearer", 0.12);
  delivering_ = false;
  EXPECT_EQ(Run(100, 4min).plan.groups.at(0).pool, "small");
  EXPECT_EQ(Run(100, 5min).plan.groups.at(0).pool, "dearer");
}

TEST_F(ServicePlannerTest, PlansOnSpotOnlyAsFarAsItsLossCanBeAbsorbed) {
  AddPool("spot", 0.03).spot = true;
  EXPECT_EQ(OnlyGroup(100).pool, "spot");
  EXPECT_GE(decision_.plan.endpoints.at(0).warm, 100 * 0.06);
  RemoveEndpoint();
  EXPECT_EQ(OnlyGroup(100).pool, "small");
}

TEST_F(ServicePlannerTest, SendsNothingToAnEndpointOfAnotherRevision) {
  service().variants[0].revision = "new";
  EXPECT_TRUE(Run(10).plan.endpoints.empty());
}

TEST_F(ServicePlannerTest, KeepsServingWhenItsPoolIsDeleted) {
  Run(100);
  pools.erase("small");
  EXPECT_EQ(Fleet(100), "4 x heavy");
  EXPECT_THAT(planner_.catalog().Explain(Rejection::Cause::kPoolMissing), HasSubstr("small does not exist"));
}

TEST_F(ServicePlannerTest, LeavesAClosedPoolOnceItHasAnywhereElse) {
  RemoveEndpoint();
  const std::string before = Fleet(100);
  pools.at("small").closed = "is being deleted";
  EXPECT_EQ(Fleet(200), before);
  AddPool("dearer", 0.2);
  pools.at("dearer").closed.clear();
  EXPECT_EQ(OnlyGroup(100).pool, "dearer");
}

TEST_F(ServicePlannerTest, KeepsOnlyOneOfTheReplicasThatNeverStart) {
  service().canary.steps.clear();
  Run(100);
  delivering_ = false;
  service().variants[0].template_hash = "bad";
  EXPECT_EQ(Fleet(100, 1h), "1 x heavy, 4 x heavy retiring");
  EXPECT_TRUE(decision_.stalled);
  delivering_ = true;
  EXPECT_EQ(Fleet(100, 1min), "4 x heavy");
}

TEST_F(ServicePlannerTest, GoesBackToAVariantThatStarts) {
  Run(200);
  broken_variant_ = "light";
  service().accuracy.floor = 70;
  EXPECT_EQ(Fleet(200, 5min), "2 x light, 8 x heavy retiring");
  EXPECT_EQ(Fleet(300, 20min), "12 x heavy");
}

TEST_F(ServicePlannerTest, ClaimsNoRoomForPodsThatTheClusterRefuses) {
  refused_[OnlyGroup(200).name] = 2;
  EXPECT_EQ(Fleet(200, 5s), "3 x heavy");
  EXPECT_EQ(market_.OfferOf("small", nodes(), "other").room, 97);
  refused_.clear();
  EXPECT_EQ(Fleet(200, 5s), "8 x heavy");
}

TEST_F(ServicePlannerTest, DoesNotFollowANeighbourWithoutWhomItCannotPay) {
  heavy_shapes() = {ShapeOf(0.5, 1, {{1, 40ms}})};
  service().limits.max_cost_per_hour = 0.06;
  const Claims neighbour = {{"small", {.nodes = 0.75}}};
  market_.Record("other", neighbour);
  EXPECT_EQ(Fleet(20), "1 x heavy");
  editing_ = false;
  market_.Record("other", {});
  EXPECT_EQ(Fleet(20, 1min), "1 x heavy");  // It has spent little so far.
  for (int minute = 0; minute < 20 && Fleet(20, 1min) != "nothing"; ++minute) {
  }
  EXPECT_EQ(Fleet(20, 5s), "nothing");
  market_.Record("other", neighbour);
  EXPECT_EQ(Fleet(20, 10min), "nothing");
  EXPECT_EQ(Fleet(20, 10min), "1 x heavy");
}

TEST_F(ServicePlannerTest, PlansAStandInForAReplicaThatIsNotReadyAsFarAsTheLimitsAllow) {
  const Group group = OnlyGroup(100);
  unready_[group.name] = 2;
  EXPECT_EQ(Run(100, 5s).plan.groups.at(0).replicas, group.replicas + 2);
  service().limits.max_replicas = group.replicas + 1;
  EXPECT_EQ(Run(100, 5s).plan.groups.at(0).replicas, group.replicas + 1);
  unready_.clear();
  EXPECT_EQ(Run(100, 10s).plan.groups.at(0).replicas, group.replicas);
}

TEST_F(ServicePlannerTest, TheObjectiveIsJudgedOverItsWindow) {
  service().slo.window = 2h;
  Run(10, 1h);
  misses_ = {.missed = 10};
  EXPECT_EQ(Run(10, 30s).slo_finding.meeting, true);
  EXPECT_EQ(Run(10, 2min).slo_finding.meeting, false);
  misses_ = {};
  EXPECT_EQ(Run(10, 1h).slo_finding.reason, "AllowanceSpent");
  EXPECT_EQ(Run(10, 1h).slo_finding.meeting, true);
}

TEST_F(ServicePlannerTest, TellsErrorsAndRefusalsFromLateness) {
  const std::pair<Traffic, std::string> cases[] = {{{.missed = 10, .errors = 8}, "Errors"},
                                                   {{.missed = 10, .rejected = 8}, "RequestsRejected"},
                                                   {{.missed = 10, .errors = 1}, "Late"}};
  for (const auto& [misses, reason] : cases) {
    misses_ = misses;
    EXPECT_EQ(Run(100, 30min).slo_finding.reason, reason);
  }
}

TEST_F(ServicePlannerTest, AnothersRetiringReplicasTakeRoomButMakeNoPoolCheaper) {
  market_.Record("other", {{"small", {.nodes = 0.5, .retiring = 0.5}}});
  const NodeOffer offer = market_.OfferOf("small", nodes(), "default/tag");
  EXPECT_EQ(offer.room, 99.5);
  EXPECT_NEAR(offer.Price(0.5), 0.1, 1e-3);
}

TEST_F(ServicePlannerTest, SaysWhatWouldMakeAnUnreachableObjectiveReachable) {
  service().slo.latency = 30ms;
  EXPECT_EQ(Run(10).slo_finding.reason, "ObjectiveUnreachable");
  EXPECT_THAT(decision_.slo_finding.message, HasSubstr("spec.slo.latency to 43ms"));
  EXPECT_NE(decision_.plan.Summary(), "nothing");
  service().slo.latency = 43ms;
  EXPECT_EQ(Run(10).slo_finding.reason, "InTime");
}

TEST(DeliveriesTest, LearnsHowLongNodesReallyTake) {
  const Fixture fixture;
  const Catalog catalog = BuildCatalog(fixture.services[0], fixture.pools, fixture.profiles);
  std::vector<Group> groups = {catalog.options[0].group};
  Deliveries deliveries;
  TimePoint now;
  for (int replicas = 1; replicas <= 20; ++replicas) {
    groups[0].replicas = replicas;
    deliveries.Watch(catalog, groups, {{groups[0].name, replicas - 1}}, now += 1min);
    deliveries.Watch(catalog, groups, {{groups[0].name, replicas}}, now += 200s);
  }
  EXPECT_NEAR(deliveries.LeadOf(catalog.options[0]).count(), 200, 2);
}

TEST_F(ServicePlannerTest, CountsOnNoMoreCallsASecondThanLambdaTakes) {
  functions() = {.provider = "Http", .network_delay = 0s, .max_concurrency = 10};
  EXPECT_EQ(Fleet(150), "nothing");
  functions().provider = "AwsLambda";
  EXPECT_GE(OnlyGroup(150).replicas, 2);
}

TEST_F(ServicePlannerTest, CountsOnlyOnThePodsThatKnativeKeeps) {
  functions() = {.provider = "Knative"};
  EXPECT_GE(OnlyGroup(100).replicas, 3);
  EXPECT_EQ(decision_.plan.endpoints.at(0).warm, 1);
  service().variants[0].endpoints[0].min_scale = 20;
  EXPECT_EQ(Fleet(100, 1h), "nothing");
  EXPECT_EQ(ParsePlan(ToJson(decision_.plan))->endpoints.at(0).max_warm, 20);
}

TEST_F(ServicePlannerTest, SaysNothingOfOverflowWhileItKnowsNoCapacity) {
  profiles.clear();
  Run(6, 30s);
  service().limits.min_replicas = 2;
  const std::string message = Run(6, 5s).plan.message;
  EXPECT_THAT(message, HasSubstr("averaged 6.0 rows/s"));
  EXPECT_THAT(message, testing::Not(HasSubstr("6.0 would")));
}

}  // namespace
}  // namespace spillway
