#include "lib/api/names.h"
#include "tests/gateway/rig.h"

namespace spillway::gateway {
namespace {

// The revision "v1" on the rig's replica, beside a canary "v2".
class RevisionsTest : public GatewayTest {
 protected:
  void StartAt(int weight, const std::string& revision = "v2") {
    Routing routing = OneGroup({replica_.address()});
    Plan& plan = routing.routes.plan;
    plan.groups.push_back(plan.groups[0]);
    std::tie(plan.groups[0].revision, plan.groups[0].side) = std::pair("v1", Side::kOld);
    std::tie(plan.groups[1].name, plan.groups[1].revision, plan.groups[1].side) =
        std::tuple("next", revision, Side::kNew);
    routing.routes.replicas["next"] = {canary_.address()};
    plan.canary = {.id = "first", .weight = weight, .max_slowdown = 1000};
    Start(routing);
  }
  net::Response Ask(const char* revision) { return Fetch(Row(1, {{kRevisionHeader, revision}})); }

  ModelServer canary_{loop_};
};

TEST_F(RevisionsTest, AHeaderPicksTheRevisionThatAnswersAndTheAnswerNamesIt) {
  StartAt(0);
  EXPECT_EQ(Fetch(Row(1)).headers.Get(kRevisionHeader), "v1");
  for (const auto& [asked, answers] :
       {std::pair("v2", "v2"), {"canary", "v2"}, {"v1", "v1"}, {"stable", "v1"}})
    EXPECT_EQ(Ask(asked).headers.Get(kRevisionHeader), answers) << asked;
  EXPECT_EQ(canary_.seen.size(), 2);
  EXPECT_EQ(gateway_->Count("spillway_answers_total", "v2"), 2);
  EXPECT_THAT(Ask("v3"), HasStatus(404));
}

TEST_F(RevisionsTest, ANameThatBothSidesHavePicksNeither) {
  StartAt(0, "v1");
  EXPECT_THAT(Ask("v1"), HasStatus(400));
  EXPECT_THAT(Ask("canary"), HasTag(1));
  EXPECT_EQ(canary_.seen.size(), 1);
}

TEST_F(RevisionsTest, WhatACanaryFailsTheOldRevisionAnswersButATesterSeesTheFailure) {
  canary_.model = [](const net::Request&) { return net::Response{.status = 500, .body = "{}"}; };
  StartAt(50);
  for (int i = 0; i < 10; ++i) EXPECT_THAT(Ask("canary"), HasStatus(500));
  const auto comparison = [&] {
    return gateway_->Do([](Gateway& gateway) { return gateway.Report(0).comparison; });
  };
  EXPECT_EQ(comparison().new_side.requests, 0);

  canary_.seen.clear();
  for (int tag = 1; tag <= 100; ++tag) EXPECT_THAT(Fetch(Row(tag)), HasTag(tag));
  EXPECT_TRUE(comparison().is_closed);
  EXPECT_LE(canary_.seen.size(), 15);
}

}  // namespace
}  // namespace spillway::gateway
