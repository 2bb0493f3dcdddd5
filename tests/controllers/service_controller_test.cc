#include <random>

#include "tests/controllers/rig.h"

namespace spillway {
namespace {

constexpr const char* kService = "/apis/spillway.dev/v1alpha1/namespaces/team/inferenceservices/embed";

// A service of two replicas and an endpoint, whose gateway reports steady traffic that varies by chance.
class ServiceControllerTest : public ControllerTest {
 protected:
  void SetUp() override {
    Put(kube::kCapacityPools.Path("", "small"),
        R"({"spec": {"nodes": {"selector": {"pool": "small"}, "allocatable": {"cpu": "2"}, "pricePerHour": 1}}})");
    Put(kube::kCapacityPools.Path("", "functions"),
        R"({"spec": {"serverless": {"provider": "Http", "pricePerGiBSecond": 0.001}}})");
    Put(kService, R"({"metadata": {"namespace": "team"}, "spec": {
      "slo": {"latency": "2s"}, "limits": {"minReplicas": 2, "maxReplicas": 2, "maxCostPerHour": 1000},
      "variants": [{"name": "only", "pools": ["small"],
        "endpoints": [{"name": "f", "pool": "functions", "url": "https://f.example", "resources": {"memory": "1Gi"}}],
        "template": {"spec": {"containers": [{"name": "server", "image": "model", "ports": [{"containerPort": 80}]}]}}}]}})");
    AddNode("one");
    // The operator calls a fixed port, so each run takes a loopback address of its own.
    const std::string address = std::format("127.15.{}.{}", getpid() / 250 % 250, 1 + (getpid() % 250));
    auto started = kube::HttpServer::Start(address, kAdminPort,
                                           {{"/stats", [this](const auto& query) { return Stats(query); }}});
    ASSERT_TRUE(started.ok()) << started.error().message;
    gateway_ = *std::move(started);
    AddPod("gateway", {{kRoleLabel, "gateway"}}, address);
    server_.Settle(kCaches);
    controller_.emplace(server_, cluster_, events_, prospects_, accountant_,
                        GatewayTemplate{.image = "spillway", .role = "gateway"});
    RunFor(10s);
    for (const char* name : {"first", "second"})
      AddPod(name, {{kGroupLabel, TextAt(Plan(), "/groups/0/name")}}, "");
    RunFor(5min);
  }

  kube::HttpReply Stats(const kube::HttpServer::Query& query) {
    const int64_t now = SecondOf(now_);
    Statistics statistics{
        .first_second = std::max<int64_t>(std::stoll(query.find("since")->second), now - 10),
        .latency = 300ms,
        .dispatching_cores = cores_};
    while (statistics.end() < now) {
      const double rows = std::poisson_distribution(4)(random_);
      statistics.seconds.push_back({.rows = rows, .finished = rows});
    }
    return {.body = Dump(ToJson(statistics))};
  }

  void AddPod(const std::string& name, Labels labels, const std::string& address) {
    labels[kServiceLabel] = "embed";
    server_.Put(kube::kPods.Path("team", name), {{"metadata", {{"namespace", "team"}, {"labels", labels}}},
                                                 {"spec", {{"nodeName", "one"}}},
                                                 {"status", {{"podIP", address}}}});
    SetReady(name, true);
  }
  void SetReady(const std::string& pod, bool ready) {
    server_.Put(
        kube::kPods.Path("team", pod),
        {{"status",
          {{"conditions", Json::array({{{"type", "Ready"}, {"status", ready ? "True" : "False"}}})}}}});
  }
  bool Exists(const std::string& pod) { return !Get(kube::kPods.Path("team", pod)).is_null(); }
  void RunFor(Seconds duration) { Run(*controller_, "team/embed", duration); }
  Json Plan() { return At(Get(kService), "/status/plan"); }

  std::minstd_rand random_{std::random_device()()};
  std::atomic<double> cores_ = 0;
  std::unique_ptr<kube::HttpServer> gateway_;
  Prospects prospects_;
  Accountant accountant_{cluster_, CostStore(server_, "system", "spillway")};
  std::optional<ServiceController> controller_;
};

TEST_F(ServiceControllerTest, ASteadyServiceCausesAlmostNoWrites) {
  ASSERT_TRUE(kube::IsTrue(At(Get(kService), "/status/conditions"), "MeetingSLO"));
  server_.TakeWrites();
  for (int minute = 0; minute < 15; ++minute) {
    RunFor(1min);
    EXPECT_THAT(server_.TakeWrites(), testing::SizeIs(testing::Le(2))) << "in minute " << minute;
  }
  EXPECT_EQ(NumberAt(Plan(), "/groups/0/replicas"), 2);
}

TEST_F(ServiceControllerTest, AReplicaThatStaysNotReadyIsReplacedButNotOneThatRestarts) {
  SetReady("first", false);
  RunFor(1min);
  SetReady("first", true);
  RunFor(5min);
  EXPECT_TRUE(Exists("first"));

  SetReady("first", false);
  RunFor(2min);
  EXPECT_FALSE(Exists("first"));
  EXPECT_TRUE(Exists("second"));
  EXPECT_EQ(Events("ReplicaReplaced"), 1);
}

TEST_F(ServiceControllerTest, GatewaysAreAddedForTheDispatchersThatTheirCoresCannotSeat) {
  const auto gateways = [&] { return Get(kube::kDeployments.Path("team", "embed-gateway")); };
  cores_ = 2.9;
  RunFor(10s);
  EXPECT_EQ(NumberAt(Plan(), "/dispatchers"), 6);
  EXPECT_EQ(NumberAt(gateways(), "/spec/replicas"), 6);
  Put(kService,
      R"({"metadata": {"generation": 2}, "spec": {"gateway": {"podTemplate": {"spec": {"containers": [
    {"name": "gateway", "resources": {"requests": {"cpu": "2500m"}}}]}}}}})");
  RunFor(10s);
  EXPECT_EQ(NumberAt(gateways(), "/spec/replicas"), 3);
  EXPECT_EQ(At(gateways(), "/spec/template/spec/containers/0/args").back(), "--seats=2");
  cores_ = 0.1;
  RunFor(6min);
  EXPECT_TRUE(At(Plan(), "/dispatchers").is_null());
  EXPECT_EQ(NumberAt(gateways(), "/spec/replicas"), 2);
}

TEST_F(ServiceControllerTest, AGrpcPortComesIntoUseWithoutARollout) {
  const std::string group = TextAt(Plan(), "/groups/0/name");
  Json spec = Get(kService)["spec"];
  spec["variants"][0]["grpcPort"] = 81;
  server_.Put(kService, {{"metadata", {{"generation", 2}}}, {"spec", spec}});
  RunFor(10s);
  EXPECT_EQ(TextAt(Plan(), "/groups/0/name"), group);
  EXPECT_EQ(NumberAt(Plan(), "/groups/0/grpcPort"), 81);
}

TEST_F(ServiceControllerTest, AHeldServiceHasNoReplicaReplaced) {
  Put(kService, R"({"spec": {"mode": "Hold"}})");
  SetReady("first", false);
  RunFor(10min);
  EXPECT_TRUE(Exists("first"));
}

TEST_F(ServiceControllerTest, AHeldGroupThatIsDeletedAfterAnEditComesBackWithTheNewTemplate) {
  const auto deployment = [&] {
    return kube::kDeployments.Path("team", "embed-only-" + TextAt(Plan(), "/groups/0/name"));
  };
  const auto image = [&] { return TextAt(Get(deployment()), "/spec/template/spec/containers/0/image"); };
  Json spec = At(Get(kService), "/spec");
  spec["mode"] = "Hold";
  spec["variants"][0]["template"]["spec"]["containers"][0]["image"] = "edited";
  server_.Put(kService, {{"spec", spec}});
  RunFor(1min);
  EXPECT_EQ(image(), "model");

  ASSERT_TRUE(server_.Delete(deployment()).ok());
  RunFor(10s);
  EXPECT_EQ(image(), "edited");
  EXPECT_EQ(NumberAt(Plan(), "/groups/0/replicas"), 2);
}

constexpr const char* kHistory = "/apis/spillway.dev/v1alpha1/namespaces/team/traffichistories/embed";

TEST_F(ServiceControllerTest, TheHistoryIsWrittenThreeTimesAnHourAndOutlastsTheLeader) {
  RunFor(40min);
  server_.TakeWrites();
  RunFor(1h);
  EXPECT_EQ(std::ranges::count(server_.TakeWrites(), std::string("PATCH ") + kHistory), 3);
  const std::string from = TextAt(Get(kHistory), "/spec/from");

  controller_.emplace(server_, cluster_, events_, prospects_, accountant_,
                      GatewayTemplate{.image = "spillway", .role = "gateway"});
  EXPECT_FALSE(prospects_.Find("team/embed"));
  RunFor(21min);
  EXPECT_EQ(TextAt(Get(kHistory), "/spec/from"), from);
  EXPECT_GT(prospects_.Find("team/embed").value().history, 120min);
  EXPECT_GT(NumberAt(Get(kHistory), "/spec/hours/1/nodeCost"), 0);
}

TEST_F(ServiceControllerTest, ADeletedHistoryIsForgotten) {
  ASSERT_TRUE(server_.Delete(kHistory).ok());
  RunFor(23min);
  EXPECT_LT(prospects_.Find("team/embed").value().history, 23min);
  EXPECT_FALSE(Get(kHistory).is_null());
}

TEST_F(ServiceControllerTest, AHistoryOfALaterFormatIsLeftAsItIs) {
  Put(kHistory, R"({"spec": {"version": 2}})");
  const Json stored = Get(kHistory);
  controller_.emplace(server_, cluster_, events_, prospects_, accountant_,
                      GatewayTemplate{.image = "spillway", .role = "gateway"});
  RunFor(25min);
  EXPECT_EQ(Get(kHistory), stored);
  EXPECT_EQ(Events("HistoryNotKept"), 1);
  EXPECT_TRUE(kube::IsTrue(At(Get(kService), "/status/conditions"), "MeetingSLO"));
}

TEST_F(ServiceControllerTest, ANewLeaderWritesNothingThatIsAlreadySo) {
  controller_.emplace(server_, cluster_, events_, prospects_, accountant_,
                      GatewayTemplate{.image = "spillway", .role = "gateway"});
  server_.TakeWrites();
  RunFor(30s);
  EXPECT_THAT(server_.TakeWrites(),
              testing::Each(testing::AnyOf(testing::EndsWith("/status"), testing::EndsWith(kHistory))));
}

TEST_F(ServiceControllerTest, AnotherObjectiveOrProtocolRestartsNoReplica) {
  const auto templates = [&] {
    const std::vector<Json> deployments = *server_.List(kube::kDeployments.Collection("team"));
    std::vector<Json> pods;
    for (const Json& each : deployments) {
      if (!LabelOf(each, kGroupLabel).empty()) pods.push_back(At(each, "/spec/template"));
    }
    return pods;
  };
  const std::vector<Json> before = templates();
  ASSERT_EQ(before.size(), 1);
  for (const char* edit :
       {R"({"spec": {"slo": {"latency": "40s"}}})", R"({"spec": {"protocol": "KServeV1"}})"}) {
    Put(kService, edit);
    RunFor(10s);
    EXPECT_EQ(templates(), before) << edit;
  }
}

class ReplicaBudgetTest : public ServiceControllerTest {
 protected:
  Json Budget() { return At(Get(kube::kDisruptionBudgets.Path("team", "embed-replicas")), "/spec"); }
  void PlanOne() {
    Put(kService, R"({"spec": {"limits": {"minReplicas": 1, "maxReplicas": 1}}})");
    ASSERT_TRUE(server_.Delete(kube::kPods.Path("team", "second")).ok());
    RunFor(10s);
  }
};

TEST_F(ReplicaBudgetTest, LetsOneGoAtATimeButNotTheLast) {
  EXPECT_EQ(At(Budget(), "/maxUnavailable"), 1);
  EXPECT_TRUE(At(Budget(), "/minAvailable").is_null());
  PlanOne();
  EXPECT_EQ(At(Budget(), "/minAvailable"), 1);
}

TEST_F(ReplicaBudgetTest, GivesWayWhenNoReplacementComes) {
  PlanOne();
  Put(kube::kNodes.Path("", "one"), R"({"spec": {"unschedulable": true}})");
  RunFor(4min);
  EXPECT_EQ(At(Budget(), "/minAvailable"), 1);
  RunFor(4min);
  EXPECT_EQ(At(Budget(), "/minAvailable"), 0);
}

TEST_F(ReplicaBudgetTest, HoldsNoDrainBackWhileTheSpecIsInvalid) {
  PlanOne();
  Put(kService, R"({"spec": {"limits": {"minReplicas": 2}}})");
  RunFor(10s);
  EXPECT_EQ(At(Budget(), "/maxUnavailable"), 1);
  Put(kService, R"({"spec": {"limits": {"minReplicas": 1}}})");
  RunFor(10s);
  EXPECT_EQ(At(Budget(), "/minAvailable"), 1);
}

TEST_F(ReplicaBudgetTest, TheGatewaysOwnStandsAsideToo) {
  const std::string path = kube::kDisruptionBudgets.Path("team", "embed-gateway");
  Put(kube::kPods.Path("team", "gateway"), R"({"metadata": {"namespace": "team",
    "labels": {"spillway.dev/service": "embed", "spillway.dev/role": "gateway"}}})");
  RunFor(10s);
  EXPECT_FALSE(Get(path).is_null());
  Put(kube::kDisruptionBudgets.Path("team", "all"),
      R"({"metadata": {"namespace": "team"}, "spec": {"selector": {}}})");
  RunFor(10s);
  EXPECT_TRUE(Get(path).is_null());
}

TEST_F(ReplicaBudgetTest, AlwaysAllowsAnEvictionOnAks) {
  Put(kube::kNodes.Path("", "one"), R"({"metadata": {"labels": {"kubernetes.azure.com/cluster": "c"}}})");
  PlanOne();
  EXPECT_TRUE(At(Budget(), "/minAvailable").is_null());
}

TEST_F(ReplicaBudgetTest, StandsAsideOnlyForABudgetThatSelectsItsReplicas) {
  const auto put_budget = [&](std::string_view service) {
    server_.Put(kube::kDisruptionBudgets.Path("team", "theirs"),
                {{"metadata", {{"namespace", "team"}}},
                 {"spec", {{"selector", {{"matchLabels", {{kServiceLabel, service}}}}}}}});
    RunFor(10s);
  };
  put_budget("another");
  EXPECT_FALSE(Budget().is_null());
  put_budget("embed");
  EXPECT_TRUE(Budget().is_null());
}

TEST_F(ReplicaBudgetTest, LeavesAUsersBudgetOfItsNameAlone) {
  const std::string path = kube::kDisruptionBudgets.Path("team", "embed-replicas");
  const Json theirs = {{"selector", {{"matchLabels", {{"app", "other"}}}}}, {"minAvailable", 3}};
  ASSERT_TRUE(server_.Delete(path).ok());
  server_.Put(path, {{"metadata", {{"namespace", "team"}}}, {"spec", theirs}});
  RunFor(10s);
  EXPECT_EQ(Budget(), theirs);
  EXPECT_TRUE(kube::IsTrue(At(Get(kService), "/status/conditions"), "Ready"));
}

}  // namespace
}  // namespace spillway
