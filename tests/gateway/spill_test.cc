// Spilling changes nothing but who answers.

#include <fstream>

#include "gateway/header_rules.h"
#include "tests/gateway/rig.h"

namespace spillway::gateway {
namespace {

using testing::Each;
using testing::IsEmpty;
using testing::SizeIs;

// Its replica takes a minute by its profile, so whatever may spill does so while the replica is busy.
class SpillTest : public GatewayTest {
 protected:
  SpillTest() {
    routing_.routes.slo.latency = 70s;
    routing_.routes.asks_replicas = true;
    routing_.routes.plan.open.emplace();
    AddEndpoint(routing_, function_).warm = 4;
  }

  // Who answers `request` when it finds the replica busy.
  std::string TierWhenBusy(const net::Request& request) {
    Until([&] { return gateway_->levels().warm_instances == 4; });
    Queue({});
    const Pending pending = Send(request);
    Until([&] { return pending.outcome->has_value() || gateway_->levels().waiting == 1; });
    replica_.Release();
    const net::Response answer = Await(pending);
    return std::format("{} {}", answer.status, answer.headers.Get("Spillway-Tier"));
  }

  void Guard(const std::string& header) {
    replica_.model = [header](const net::Request& request) {
      return request.headers.Get(header) == "right" ? Echo(request) : net::Response{.status = 401};
    };
  }
  void AwaitAccessCheck() {
    Until([&] { return gateway_->Count("spillway_calls_total", "vm") == 2; });
  }

  ModelServer function_{loop_};
  Routing routing_ = OneGroup({replica_.address()});
};

TEST_F(SpillTest, AGrpcCallSpillsToARestEndpointOnlyIfAReplicaWouldAcceptIt) {
  Guard("Authorization");
  Start(routing_);
  EXPECT_THAT(Fetch(ByGrpc(Row(1, {{"Authorization", "right"}}))), HasTag(1));
  AwaitAccessCheck();
  EXPECT_EQ(TierWhenBusy(ByGrpc(Row(2, {{"Authorization", "wrong"}}))), "401 vm");
  EXPECT_EQ(TierWhenBusy(ByGrpc(Row(3, {{"Authorization", "right"}}))), "200 serverless");
  EXPECT_FALSE(function_.seen.back().headers.Find("Authorization"));
}

TEST_F(SpillTest, OnlyAKeyThatAReplicaHasAcceptedSpillsWhateverItsHeaderIsCalled) {
  for (const std::string header : {"Authorization", "X-Tenant"}) {
    Guard(header);
    Start(routing_);
    EXPECT_THAT(Fetch(Row(1, {{header, "right"}})), HasTag(1));
    AwaitAccessCheck();
    EXPECT_EQ(TierWhenBusy(Row(2, {{header, "wrong"}})), "401 vm");
    EXPECT_EQ(TierWhenBusy(Row(3)), "401 vm");
    EXPECT_EQ(TierWhenBusy(Row(4, {{header, "right"}})), "200 serverless");
  }
}

TEST_F(SpillTest, AnyKeySpillsOnceAReplicaHasAcceptedAMadeUpOne) {
  Start(routing_);
  Fetch(Row(1, {{"Authorization", "Bearer one"}, {"X-Tenant", "t"}}));
  AwaitAccessCheck();
  EXPECT_EQ(replica_.seen.at(1).headers.text(),
            "Authorization: Bearer spillway-access-check\r\nSpillway-Check: access\r\nContent-Type: "
            "application/json\r\n");
  EXPECT_EQ(TierWhenBusy(Row(2, {{"Authorization", "Bearer two"}})), "200 serverless");
}

TEST_F(SpillTest, AnOpenPathOpensNoOther) {
  routing_.protocol = &protocols::PlainHttp();
  Start(routing_);
  Fetch({.method = "GET", .target = "/status"});
  Guard("Authorization");
  EXPECT_EQ(TierWhenBusy({.method = "GET", .target = "/predict"}), "401 vm");
  EXPECT_EQ(TierWhenBusy({.method = "GET", .target = "/status"}), "200 serverless");
}

TEST_F(SpillTest, ARequestReachesAnEndpointWholeOrStaysOnNodes) {
  routing_.routes.asks_replicas = false;
  Start(routing_);
  net::Request whole = Row(1, {{"Idempotency-Key", "7"}});
  whole.target += "?author=ada&sort_key=year";
  EXPECT_EQ(TierWhenBusy(whole), "200 serverless");
  EXPECT_EQ(function_.seen.back().target, "/v2/models/small/infer?author=ada&sort_key=year");
  EXPECT_EQ(function_.seen.back().headers.Get("Idempotency-Key"), "7");

  net::Request unclear = Row(2);
  unclear.target += "?%6Bey=minor";
  EXPECT_EQ(TierWhenBusy(unclear), "200 vm");

  routing_.routes.has_nodes = false;
  gateway_->Route(routing_);
  EXPECT_THAT(Fetch(unclear).body, testing::HasSubstr("forwardCredentials"));
}

TEST(SecrecyTest, GoesByWholeWords) {
  for (const char* name : {"author", "authority", "sortKey", "X-Idempotency-Key", "max_tokens", "keyword",
                           "page_token", "design"})
    EXPECT_EQ(SecrecyOf(name), Secrecy::kPlain) << name;
  for (const char* name :
       {"Authorization", "X-API-Key", "apiKey", "access_token", "Cookie", "X-Auth-Token", "client_secret"})
    EXPECT_EQ(SecrecyOf(name), Secrecy::kCredential) << name;
  for (const char* name :
       {"key", "token", "X-Session", "sig", "X-Auth-User", "license_key", "X-Goog-Authenticated-User-Email"})
    EXPECT_EQ(SecrecyOf(name), Secrecy::kUnclear) << name;
}

TEST_F(SpillTest, TheGatewayChecksApiKeysAndFollowsTheirSecret) {
  const std::filesystem::path folder =
      std::filesystem::path(testing::TempDir()) / std::format("keys-{}", getpid());
  std::filesystem::create_directories(folder / "..data");
  std::ofstream(folder / "blank") << "\n";
  routing_.settings.api_keys = "keys";
  routing_.routes.asks_replicas = false;
  Start(routing_, {}, folder);
  EXPECT_THAT(Fetch(Row(1, {{"X-Api-Key", ""}})), HasStatus(503));

  std::ofstream(folder / "web") << "one\r\n";
  Until([&] { return !gateway_->Do([](Gateway& gateway) { return gateway.Report(0).keys_unreadable; }); });
  EXPECT_THAT(
      (std::array{Fetch(Row(1)), Fetch(Row(1, {{"Authorization", "Bearer on"}})),
                  Fetch(Row(1, {{"X-Api-Key", ""}})), Fetch({.method = "GET", .target = "/v2/models/m"}),
                  Fetch(ByGrpc(Row(1))),
                  Fetch(net::GrpcRequest(protocols::kModelReady, protocols::BodyThatNames("m", "1")))}),
      Each(HasStatus(401)));
  EXPECT_THAT(replica_.seen, IsEmpty());
  EXPECT_THAT(Fetch({.method = "GET", .target = "/v2/health/ready"}), HasStatus(200));
  EXPECT_THAT(Fetch(Row(1, {{"authorization", "bearer one"}})), HasTag(1));
  EXPECT_THAT(Fetch(net::GrpcRequest(protocols::kModelReady, protocols::BodyThatNames("m"))), HasStatus(200));
  std::filesystem::remove_all(folder);
}

TEST_F(SpillTest, TwoGatewaysThatBothDispatchShareTheCostLimit) {
  for (const bool can_talk : {true, false}) {
    Routing routing = OneGroup({});
    routing.routes.max_cost_per_hour = 1;
    routing.routes.slo.latency = routing.routes.max_wait = 1ms;
    AddEndpoint(routing, function_).tariff.per_call = 0.02;
    const std::array<std::string, 2> pods = {"a", "b"};
    std::array gateways = {RunningGateway(routing, {}, {}, pods[0]),
                           RunningGateway(routing, {}, {}, pods[1])};
    for (size_t i = 0; i < 2; ++i) {
      Routing own = routing;
      own.pass = pods.at(i);
      own.routes.gateways[pods.at(1 - i)] = true;
      if (can_talk) own.peers = {gateways.at(1 - i).AsPeer(pods.at(1 - i))};
      gateways.at(i).Route(own);
    }
    function_.seen.clear();
    for (const RunningGateway& gateway : gateways) {
      net::HttpClient client(loop_, net::Loopback(gateway.port()));
      for (int i = 0; i < 60 && net::Fetch(loop_, client, Row(1))->status == 200; ++i) {
      }
    }
    EXPECT_THAT(function_.seen, SizeIs(testing::AllOf(testing::Ge(24), testing::Le(50)))) << can_talk;
  }
}

}  // namespace
}  // namespace spillway::gateway
