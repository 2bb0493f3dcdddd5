#include "tests/controllers/rig.h"

namespace spillway {
namespace {

// A pool whose two-core nodes cost a dollar an hour, and the services "a" and "b".
class AccountantTest : public ControllerTest {
 protected:
  void SetUp() override {
    Put(kube::kCapacityPools.Path("", "small"), R"({"spec": {"nodes": {
      "selector": {"pool": "small"}, "allocatable": {"cpu": "2"}, "pricePerHour": 1, "minimumBilled": "10m"}}})");
    SetNodes(1);
    for (const char* name : {"a", "b"}) {
      Put(kube::kInferenceServices.Path("team", name),
          R"({"metadata": {"namespace": "team", "labels": {"team": "x"}}})");
    }
    Restart();
  }

  void Restart() { accountant_.emplace(cluster_, CostStore(server_, "system", "spillway")); }
  void SetNodes(int count) {
    server_.Put(kube::kCapacityPools.Path("", "small"), {{"status", {{"nodes", count}}}});
  }
  void AddPod(const std::string& name, const Labels& labels, const char* cores) {
    const Json container = {{"resources", {{"requests", {{"cpu", cores}}}}}};
    server_.Put(kube::kPods.Path("team", name), {{"metadata", {{"namespace", "team"}, {"labels", labels}}},
                                                 {"spec", {{"containers", Json::array({container})}}}});
  }
  void AddReplica(const std::string& service, const char* cores, const std::string& group = "g") {
    AddPod(service + group, {{kServiceLabel, service}, {kGroupLabel, group}, {kPoolLabel, "small"}}, cores);
  }
  void RunFor(Seconds time) {
    server_.Settle(kCaches);
    for (const TimePoint end = now_.load() + time;; now_ = now_.load() + 10s) {
      ASSERT_TRUE(accountant_->Pass(now_).ok());
      if (now_.load() >= end) return;
    }
  }
  CostRecord Stored() {
    EXPECT_TRUE(accountant_->Save().ok());
    CostRecord sum;
    const Json records = *server_.List(kube::kCostRecords.Collection("system"));
    for (const Json& record : records) sum.Add(*ParseCostRecord(At(record, "/spec")));
    return sum;
  }
  Charges ChargesOf(const std::string& service) {
    return Stored().services[{.ns = "team", .name = service}].charges;
  }

  std::optional<Accountant> accountant_;
};

TEST_F(AccountantTest, ANodeIsPaidForOnceByThoseWhoRequestItsRoomAndTheRestIsIdle) {
  AddReplica("a", "500m");
  AddReplica("b", "1");
  AddReplica("b", "200m", "trial-1");
  RunFor(2h);
  EXPECT_NEAR(ChargesOf("a").nodes, 0.5, 1e-6);
  EXPECT_NEAR(ChargesOf("b").nodes, 1, 1e-6);
  EXPECT_NEAR(ChargesOf("b").profiling, 0.2, 1e-6);
  EXPECT_NEAR(Stored().idle["small"], 0.3, 1e-6);
  EXPECT_NEAR(accountant_->NodeShareOf({"team", "a"}).value_or(0), 1.0 / 3, 1e-6);
}

TEST_F(AccountantTest, PodsThatWaitForRoomAddNothingToTheBill) {
  AddReplica("a", "2");
  AddReplica("b", "2");
  RunFor(1h);
  EXPECT_NEAR(ChargesOf("a").nodes + ChargesOf("b").nodes, 1, 1e-6);
}

TEST_F(AccountantTest, SharedGatewaysAreDividedAmongTheirServices) {
  for (const char* name : {"a", "b"})
    Put(kube::kInferenceServices.Path("team", name), R"({"status": {"gateway": {"shared": ["models"]}}})");
  AddPod("gateway", {{kServiceLabel, LabelOfSet("models")}, {kRoleLabel, "gateway"}}, "100m");
  RunFor(1h);
  EXPECT_NEAR(ChargesOf("a").gateways, 0.025, 1e-6);
}

TEST_F(AccountantTest, ANewLeaderBillsTheGapAndCountsNoCallTwice) {
  AddReplica("a", "2");
  RunFor(50min);
  const InferenceService service{.ns = "team", .name = "a"};
  Statistics calls{.first_second = SecondOf(now_) - 10, .seconds = std::vector<Traffic>(10, {.cost = 1})};
  accountant_->NoteCalls(service, calls);
  RunFor(90s);

  now_ = now_.load() + 20min;
  Restart();
  calls.seconds.resize(200, {.cost = 0.1});
  accountant_->NoteCalls(service, calls);
  RunFor(510s);
  EXPECT_NEAR(ChargesOf("a").nodes, 80.0 / 60, 1e-6);
  EXPECT_NEAR(ChargesOf("a").calls, 10 + 19, 1e-6);
}

TEST_F(AccountantTest, OldHoursAreMergedIntoDaysWithNothingLostAndTheOldestDaysGo) {
  AddReplica("a", "2");
  RunFor(0s);
  for (int half_day = 0; half_day < 10; ++half_day) {
    now_ = now_.load() + 12h;
    RunFor(0s);
  }
  EXPECT_NEAR(ChargesOf("a").nodes, 120, 1e-6);
  EXPECT_LT(server_.List(kube::kCostRecords.Collection("system"))->size(), 4 + 48 + 1);
  CostStore store(server_, "system", "spillway");
  ASSERT_TRUE(store.Tidy(now_.load() + (500 * 24h)).ok());
  EXPECT_LT(ChargesOf("a").nodes, 48);
}

TEST(CostRecordTest, AServicesLabelsCannotMakeItTooLargeToStore) {
  CostRecord record;
  Labels& labels = record.services[{"team", "a"}].labels = {{"team", "x"}};
  for (int i = 0; i < 10'000; ++i) labels[std::format("a.example/{}", i)] = "filler";
  EXPECT_LT(Dump(ToJson(record)).size(), 5000);
  EXPECT_EQ(ParseCostRecord(ToJson(record))->services.begin()->second.labels.at("team"), "x");
}

TEST_F(AccountantTest, ADeletedServiceStaysOnTheBillAndANodeThatGoesEarlyIsPaidItsMinimum) {
  RunFor(0s);
  SetNodes(2);
  AddReplica("a", "2");
  RunFor(6min);
  ASSERT_TRUE(server_.Delete(kube::kInferenceServices.Path("team", "a")).ok());
  SetNodes(1);
  RunFor(54min);
  EXPECT_NEAR(ChargesOf("a").nodes, 0.1, 1e-6);
  EXPECT_EQ((Stored().services[{"team", "a"}].labels), (Labels{{"team", "x"}}));
  EXPECT_NEAR(Stored().idle["small"], 1 + (4.0 / 60), 1e-6);
  EXPECT_FALSE(accountant_->totals().services.contains({"team", "a"}));
}

}  // namespace
}  // namespace spillway
