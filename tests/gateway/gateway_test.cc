#include <gmock/gmock.h>

#include "lib/net/compression.h"
#include "tests/gateway/rig.h"

namespace spillway::gateway {
namespace {

using namespace std::string_literals;
using protocols::KServeV1;
using protocols::OpenAi;
using protocols::OpenInference;
using protocols::PlainHttp;
using testing::Each;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

net::Request Text(size_t bytes) {
  return {.target = "/v2/models/m/infer",
          .body = std::format(R"({{"inputs":[{{"name":"t","shape":[1],"datatype":"BYTES","data":["{}"]}}]}})",
                              std::string(bytes, 'x'))};
}

// Faults that users report of other batchers.

using BatcherFaultTest = GatewayTest;

TEST_F(BatcherFaultTest, EveryProtocolMerges) {
  for (const protocols::Protocol* protocol : {&OpenInference(), &KServeV1(), &OpenAi()}) {
    Start(OneGroup({replica_.address()}, *protocol));
    const auto answers =
        Together({Tagged(*protocol, {1}), Tagged(*protocol, {2, 3}), Tagged(*protocol, {4})});
    EXPECT_THAT(replica_.seen, SizeIs(1));
    EXPECT_THAT(answers, ElementsAre(HasTag(1), testing::ResultOf(TagsIn, ElementsAre(2, 3)), HasTag(4)));
    EXPECT_EQ(answers[1].headers.Get("Spillway-Variant"), "fp32");
    EXPECT_EQ(answers[1].headers.Get("Spillway-Tier"), "vm");
  }
}

TEST_F(BatcherFaultTest, AMalformedRequestFailsAlone) {
  Start(OneGroup({replica_.address()}));
  EXPECT_THAT(Together({Row(1), Row(-2), Row(3)}), ElementsAre(HasTag(1), HasStatus(422), HasTag(3)));
  EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(3, 1, 1, 1));
  EXPECT_EQ(gateway_->Count("spillway_requests_alone_total", "retry"), 3);
}

TEST_F(BatcherFaultTest, RequestsWithTooFewAndTooManyElementsCannotShiftOthersRows) {
  Start(OneGroup({replica_.address()}));
  net::Request too_few = Row(1);
  net::Request too_many = Row(3);
  too_few.body.replace(too_few.body.find("[[1,0]]"), 7, "[1]");
  too_many.body.replace(too_many.body.find("[[3,0]]"), 7, "[3,3,3]");
  EXPECT_THAT(Together({too_few, Row(2), too_many})[1], HasTag(2));
  EXPECT_EQ(gateway_->Count("spillway_requests_alone_total", "shape"), 2);
}

TEST_F(BatcherFaultTest, ABackEndsErrorIsNeverASuccess) {
  Start(OneGroup({replica_.address()}));
  replica_.model = [](const net::Request& request) {
    net::Response response = Echo(request);
    response.status = 500;
    return response;
  };
  EXPECT_THAT(Together({Row(1), Row(2)}), Each(HasStatus(500)));
}

TEST_F(BatcherFaultTest, AReplyWithTheWrongRowsIsNotSplit) {
  Start(OneGroup({replica_.address()}));
  replica_.model = [](const net::Request& request) {
    const bool merged = request.body.find("[2,2]") != std::string::npos;
    return Echo(merged ? Tagged(OpenInference(), {7, 8, 9, 10}) : request);
  };
  EXPECT_THAT(Together({Row(1), Row(2)}), ElementsAre(HasTag(1), HasTag(2)));
}

TEST_F(BatcherFaultTest, NoOtherModelOrVersionAnswers) {
  Start(OneGroup({replica_.address()}));
  EXPECT_THAT(Fetch({.target = "/v2/models/other/infer", .body = Row(1).body}), HasStatus(404));
  EXPECT_THAT(Fetch({.target = "/v2/models/m/../other/infer", .body = Row(1).body}), HasStatus(400));
  EXPECT_THAT(replica_.seen, IsEmpty());

  const auto of_version = [](int version) {
    return net::Request{.target = std::format("/v2/models/m/versions/{}/infer", version),
                        .body = Row(version).body};
  };
  Together({of_version(1), of_version(2), of_version(1)});
  EXPECT_THAT(replica_.seen, ElementsAre(Field(&net::Request::target, of_version(1).target),
                                         Field(&net::Request::target, of_version(2).target)));
  EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(2, 1));
}

TEST_F(BatcherFaultTest, AClientThatLeavesIsDroppedAndHoldsUpNobody) {
  Start(OneGroup({replica_.address()}));
  const std::vector<Pending> queued = Queue({Row(1), Row(2), Row(3)});
  queued[1].call.Cancel();
  Until([&] { return gateway_->levels().waiting == 2; });
  replica_.Release();
  replica_.holds = true;
  Until([&] { return replica_.held.size() == 1; });
  EXPECT_THAT(TagsIn(Echo(replica_.seen[0])), ElementsAre(1, 3));

  const size_t connections = gateway_->levels().connections;
  queued[0].call.Cancel();  // In the middle of its call.
  Until([&] { return gateway_->levels().connections < connections; });
  replica_.Release();
  EXPECT_THAT(Await(queued[2]), HasTag(3));
  EXPECT_THAT(Fetch(Row(4)), HasTag(4));
}

TEST_F(BatcherFaultTest, AKeptConnectionReachesEveryReplica) {
  const ModelServer second(loop_);
  Start(OneGroup({replica_.address(), second.address()}));
  for (int tag = 1; tag <= 10; ++tag) EXPECT_THAT(Fetch(Row(tag)), HasTag(tag));
  EXPECT_EQ(gateway_->levels().connections, 1);
  EXPECT_THAT(second.seen, SizeIs(5));
}

TEST_F(BatcherFaultTest, AStaleConnectionIsNoFailure) {
  Start(OneGroup({replica_.address()}));
  ASSERT_THAT(Fetch(Row(1)), HasTag(1));
  replica_.holds = true;
  const Pending second = Send(Row(2));
  Until([&] { return replica_.held.size() == 1; });
  replica_.held.clear();  // As if its keep-alive timer had closed the connection just then.
  replica_.Release();
  EXPECT_THAT(Await(second), HasTag(2));
  EXPECT_EQ(gateway_->Count("spillway_calls_total", "failed"), 0);
}

TEST_F(BatcherFaultTest, AStoppingReplicaFinishesItsCallAndGetsNoMore) {
  const ModelServer staying(loop_);
  Start(OneGroup({replica_.address()}));
  replica_.holds = true;
  const Pending first = Send(Row(1));
  Until([&] { return replica_.held.size() == 1; });
  gateway_->Route(OneGroup({staying.address()}));
  replica_.Release();
  EXPECT_THAT(Await(first), HasTag(1));
  for (int tag = 2; tag <= 5; ++tag) EXPECT_THAT(Fetch(Row(tag)), HasTag(tag));
  EXPECT_THAT(replica_.seen, SizeIs(1));
}

TEST_F(BatcherFaultTest, ALargeBodyWaitsForNodesWhileASmallOneSpills) {
  const ModelServer function(loop_);
  Routing routing = OneGroup({});
  AddEndpoint(routing, function);
  Start(routing);
  const Pending image = Send(Text(10'000'000));
  Until([&] { return gateway_->levels().waiting == 1; });
  const net::Response small = Fetch(Row(1));
  EXPECT_EQ(small.headers.Get("Spillway-Tier"), "serverless");
  EXPECT_EQ(TextAt(Json::parse(small.body), "/model_name"), "m");
  EXPECT_THAT(function.seen, ElementsAre(Field(&net::Request::target, "/v2/models/small/infer")));

  routing.routes.replicas["fp32"] = {replica_.address()};
  gateway_->Route(routing);
  EXPECT_GT(Await(image).body.size(), 10'000'000);
  EXPECT_THAT(function.seen, SizeIs(1));
}

// Each test runs through one gateway, and through a second that forwards to it.
class StreamTest : public GatewayTest, public testing::WithParamInterface<bool> {
 protected:
  void SetUp() override {
    Routing routing = OneGroup({replica_.address()}, OpenAi());
    if (GetParam()) {
      routing.pass = "pass";
      leader_ = std::make_unique<RunningGateway>(routing);
      routing.candidates = {leader_->AsPeer("pass")};
    }
    reader_ = std::make_unique<net::RawClient>(loop_, Start(routing).port());
    replica_.holds = true;
    reader_->Send("POST /v1/completions HTTP/1.1\r\nContent-Length: 13\r\n\r\n{\"model\":\"m\"}");
    Until([&] { return replica_.held.size() == 1; });
    Server().StartStream(200, {{"Content-Type", "text/event-stream"}});
    Server().SendPiece("data: one\n\n", nullptr);
    ASSERT_THAT(reader_->ReadUntil("data: one"), HasSubstr("Spillway-Tier: vm"));
  }

  net::Responder& Server() { return replica_.held.at(0).responder; }

  std::unique_ptr<RunningGateway> leader_;
  std::unique_ptr<net::RawClient> reader_;
};

TEST_P(StreamTest, PassesEachEventAsItComes) {
  Server().SendPiece("data: two\n\n", nullptr);
  reader_->ReadUntil("data: two");
  Server().EndStream();
  EXPECT_THAT(reader_->ReadUntil("\r\n0\r\n\r\n"), testing::EndsWith("\r\n0\r\n\r\n"));
}

TEST_P(StreamTest, ACutStreamIsCutForTheClientAndNotRetried) {
  replica_.held.clear();
  EXPECT_THAT(reader_->ReadToEnd(), Not(HasSubstr("\r\n0\r\n")));
  replica_.Release();
  EXPECT_THAT(Fetch(Tagged(OpenAi(), {1})), HasTag(1));
  EXPECT_THAT(replica_.seen, SizeIs(2));
}

TEST_P(StreamTest, AClientThatLeavesStopsTheServerAndFreesItsSlot) {
  bool stopped = false;
  Server().OnAbandoned([&] { stopped = true; });
  reader_.reset();
  Until([&] { return stopped; });
  replica_.Release();
  EXPECT_THAT(Fetch(Tagged(OpenAi(), {1})), HasTag(1));
}

INSTANTIATE_TEST_SUITE_P(DirectAndForwarded, StreamTest, testing::Bool());

// Batching.

TEST_F(GatewayTest, MergesAcrossTracesButNotAcrossCallers) {
  Start(OneGroup({replica_.address()}));
  Together({Row(1, {{"Authorization", "a"}, {"traceparent", "1"}}), Row(2, {{"Authorization", "b"}}),
            Row(3, {{"Authorization", "a"}, {"traceparent", "3"}}),
            Row(4, {{"Authorization", "a"}, {"X-Tenant", "t"}})});
  EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(2, 1, 1));
  EXPECT_EQ(replica_.seen[0].headers.Get("traceparent"), "1");
  EXPECT_EQ(replica_.seen[1].headers.Get("Authorization"), "b");
}

TEST_F(GatewayTest, CapsABatchByRowsAndByBytes) {
  Routing routing = OneGroup({replica_.address()});
  Start(routing);
  Together(std::vector(10, Row(1)));
  EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(8, 2));

  routing.routes.max_batch_bytes = 3.5 * static_cast<double>(Row(1).body.size());
  gateway_->Route(routing);
  Together(std::vector(5, Row(1)));
  EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(3, 2));
}

TEST_F(GatewayTest, GroupsTextsByLengthAndCapsABatchsWork) {
  Start(OneGroup({replica_.address()}));
  Together({Text(10), Text(3000), Text(100), Text(2000)});
  EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(2, 2));
  EXPECT_LT(replica_.seen[0].body.size(), 500);

  Together({Text(17'000), Text(30'000), Text(17'000), Text(17'000), Text(17'000), Text(40'000)});
  EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(2, 3, 1));
  EXPECT_EQ(gateway_->Count("spillway_requests_alone_total", "length"), 1);
}

TEST_F(GatewayTest, BulkGoesLastInFullBatchesAndStandsOutsideTheObjective) {
  const ModelServer function(loop_);
  Routing routing = OneGroup({replica_.address()});
  Start(routing);
  std::vector requests(8, Row(1, {{"Spillway-Priority", "bulk"}}));
  requests.push_back(Row(2));
  EXPECT_THAT(Together(requests), Each(HasStatus(200)));
  EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(1, 8));

  routing.routes.replicas.clear();
  AddEndpoint(routing, function);
  gateway_->Route(routing);
  Send(requests[0]);
  Until([&] { return gateway_->levels().waiting == 1; });
  EXPECT_THAT(Fetch(Row(3)), HasTag(3));
  EXPECT_THAT(function.seen, SizeIs(1));
  EXPECT_THAT(Fetch(Row(1, {{"Spillway-Priority", "urgent"}})), HasStatus(400));

  const auto rows_counted = [](Gateway& gateway) {
    Traffic total;
    for (const Traffic& second : gateway.Report(0).seconds) total += second;
    return total.rows;
  };
  Until([&] { return gateway_->Do(rows_counted) >= 2; });
  EXPECT_EQ(gateway_->Do(rows_counted), 2);  // The server refused the blocker.
}

// Back ends.

TEST_F(GatewayTest, ADeadReplicasRequestsGoToAnother) {
  const std::string dead = ModelServer(loop_).address();
  Start(OneGroup({dead, replica_.address()}));
  for (int tag = 1; tag <= 4; ++tag) EXPECT_THAT(Fetch(Row(tag)), HasTag(tag));
  EXPECT_GE(gateway_->Count("spillway_calls_total", "failed"), 1);
}

TEST_F(GatewayTest, ARequestOutwaitsTheRestartOfTheOnlyReplica) {
  const int port = ModelServer(loop_).port();
  Start(OneGroup({std::format("127.0.0.1:{}", port)}));
  const Pending pending = Send(Row(1));
  Until([&] { return gateway_->Count("spillway_calls_total", "failed") > 3; });
  const ModelServer restarted(loop_, port);
  EXPECT_THAT(Await(pending), HasTag(1));
}

TEST_F(GatewayTest, AnEndpointsNonsenseIsAFailureInEveryProtocol) {
  for (const protocols::Protocol* protocol : {&OpenInference(), &KServeV1(), &OpenAi()}) {
    Routing routing = OneGroup({}, *protocol);
    AddEndpoint(routing, replica_);
    Start(routing);
    replica_.model = Echo;
    EXPECT_THAT(Fetch(Tagged(*protocol, {1})), HasTag(1));
    replica_.model = [](const net::Request&) { return net::Response{.body = "<html>127.0.0.1</html>"}; };
    const net::Response failure = Fetch(Tagged(*protocol, {1}));
    EXPECT_EQ(failure.status, 502);
    EXPECT_THAT(failure.body, Not(HasSubstr("127.0.0.1")));
  }
}

TEST_F(GatewayTest, AnEndpointsErrorIsTriedAgainUnlessItBlamesTheRequest) {
  for (const auto& [status, calls] : {std::pair{422, 1}, {404, 3}, {500, 3}}) {
    Routing routing = OneGroup({});
    AddEndpoint(routing, replica_);
    Start(routing);
    replica_.seen.clear();
    replica_.model = [&](const net::Request&) { return net::Response{.status = status}; };
    EXPECT_THAT(Fetch(Row(1)), HasStatus(status));
    EXPECT_THAT(replica_.seen, SizeIs(calls));
  }
}

TEST_F(GatewayTest, CredentialsReachAnEndpointOnlyIfTheServiceSaysSo) {
  Routing routing = OneGroup({});
  AddEndpoint(routing, replica_);
  Start(routing);
  net::Request request = Row(1, {{"Authorization", "SECRET"},
                                 {"Cookie", "SECRET"},
                                 {"X-Api-Key", "SECRET"},
                                 {"X-Amz-Security-Token", "SECRET"},
                                 {"X-Max-Tokens", "5"},
                                 {"traceparent", "t"}});
  request.target += "?access_token=SECRET&top=3";
  Fetch(request);
  EXPECT_EQ(replica_.seen.at(0).target, "/v2/models/small/infer?top=3");
  EXPECT_EQ(replica_.seen[0].headers.text(),
            "X-Max-Tokens: 5\r\ntraceparent: t\r\nContent-Type: application/json\r\n");

  routing.routes.plan.endpoints.front().auth.forward_credentials = true;
  gateway_->Route(routing);
  Fetch(request);
  EXPECT_EQ(replica_.seen.at(1).headers.Get("Authorization"), "SECRET");
}

TEST_F(GatewayTest, WarmsAnEndpointWithNoOnesData) {
  const ModelServer function(loop_);
  Routing routing = OneGroup({replica_.address()});
  PlannedEndpoint& endpoint = AddEndpoint(routing, function);
  endpoint.warm = 1;
  Start(routing);
  Until([&] { return function.seen.size() == 1; });
  EXPECT_EQ(function.seen[0].target, "/v2/models/small/ready");

  Fetch(Row(5, {{"X-Tenant", "t"}, {"Spillway-Warm-Up", "1"}}));
  EXPECT_EQ(replica_.seen.at(0).headers.Find("Spillway-Warm-Up"), std::nullopt);
  endpoint.warm = 2;
  gateway_->Route(routing);
  Until([&] { return function.seen.size() >= 2; });
  EXPECT_EQ(function.seen[1].method + function.seen[1].target + function.seen[1].body,
            "GET/v2/models/small/ready");
  EXPECT_EQ(function.seen[1].headers.text(), "Spillway-Warm-Up: 1\r\n");
}

TEST_F(GatewayTest, AHedgeAnswersForACallThatLooksCold) {
  Routing routing = OneGroup({});
  PlannedEndpoint& endpoint = AddEndpoint(routing, replica_);
  endpoint.warm = 2;
  endpoint.batches = {{1, 10ms, 10ms}};
  endpoint.startup = 5s;
  Start(routing);
  Until([&] { return gateway_->levels().warm_instances == 2; });

  replica_.holds = true;
  const Pending pending = Send(Row(7));
  Until([&] { return replica_.held.size() == 2; });
  replica_.held[1].responder.Send(Echo(replica_.held[1].request));
  EXPECT_EQ(TagsIn(Await(pending)), std::vector{7});

  replica_.held.pop_back();
  replica_.Release();
  EXPECT_EQ(TagsIn(Fetch(Row(8))), std::vector{8});
}

TEST_F(GatewayTest, LearnsThatAServerReadsOnlyJson) {
  Start(OneGroup({replica_.address()}));
  const std::string json =
      R"({"inputs":[{"name":"x","shape":[1],"datatype":"INT32","parameters":{"binary_data_size":4}}],"parameters":{"binary_data_output":true}})";
  const net::Request request{.target = "/v2/models/m/infer",
                             .headers = {{"Inference-Header-Content-Length", std::to_string(json.size())}},
                             .body = json + "\7\0\0\0"s};
  for (const size_t calls : {2, 3}) {
    const net::Response answer = Fetch(request);
    EXPECT_EQ(
        answer.body.substr(std::stoi(std::string(answer.headers.Get("Inference-Header-Content-Length")))),
        "\7\0\0\0"s);
    EXPECT_THAT(replica_.seen, SizeIs(calls));
  }
}

TEST_F(GatewayTest, AnswersHealthItselfAndMetadataWithoutASlot) {
  const Routing routing = OneGroup({});
  Start(routing);
  EXPECT_THAT(Fetch({.method = "GET", .target = "/v2/health/live"}), HasStatus(200));
  EXPECT_THAT(Fetch({.method = "GET", .target = "/v2/models/m/ready"}), HasStatus(503));
  gateway_->Route(OneGroup({replica_.address()}));
  EXPECT_THAT(Fetch({.method = "GET", .target = "/v2/health/ready"}), HasStatus(200));

  Queue({});
  replica_.holds = false;
  Send({.method = "GET", .target = "/v2/models/m"});
  Until([&] { return replica_.seen.size() == 1; });
}

TEST_F(GatewayTest, PassesPlainHttpUntouched) {
  Start(OneGroup({replica_.address()}, PlainHttp()));
  replica_.model = [](const net::Request& request) {
    return net::Response{
        .status = 201, .headers = {{"Set-Cookie", "a"}, {"Spillway-Tier", "lie"}}, .body = request.body};
  };
  const net::Request request{
      .method = "PUT", .target = "/a?b", .headers = {{"Content-Encoding", "br"}}, .body = "\xff["};
  const auto answers = Together({request, request});
  EXPECT_THAT(replica_.seen, SizeIs(2));
  EXPECT_EQ(replica_.seen[0].method + replica_.seen[0].target + std::string(replica_.seen[0].headers.text()),
            "PUT/a?bContent-Encoding: br\r\n");
  EXPECT_EQ(answers[1].status, 201);
  EXPECT_EQ(answers[1].body, request.body);
  EXPECT_EQ(answers[1].headers.text(), "Set-Cookie: a\r\nSpillway-Variant: fp32\r\nSpillway-Tier: vm\r\n");
}

// Limits.

TEST_F(GatewayTest, ReadsAndWritesGzip) {
  Start(OneGroup({replica_.address()}));
  net::Request request = Row(1, {{"Content-Encoding", "gzip"}, {"Accept-Encoding", "gzip"}});
  request.body = net::Gzip(request.body);
  EXPECT_THAT(TagsIn({.body = *net::Inflate(Fetch(request).body, 1000)}), ElementsAre(1));
}

TEST_F(GatewayTest, RefusesInTheProtocolsOwnForm) {
  Routing routing = OneGroup({replica_.address()}, OpenAi());
  routing.settings.max_body_bytes = 10'000;
  Start(routing);
  const struct {
    net::Headers headers;
    std::string body;
    int status;
  } cases[] = {
      {.body = std::string(10'001, ' '), .status = 413},
      {.headers = {{"Content-Encoding", "gzip"}}, .body = net::Gzip(std::string(10'001, ' ')), .status = 413},
      {.headers = {{"Content-Encoding", "gzip"}}, .body = "{}", .status = 400},
      {.headers = {{"Content-Encoding", "br"}}, .body = "{}", .status = 415},
      {.headers = {{"Large", std::string(40'000, 'x')}}, .body = "{}", .status = 431},
      {.body = R"({"input":)" + std::string(65, '[') + std::string(65, ']') + "}", .status = 400},
      {.body = R"({"input":)", .status = 400},
      {.body = R"({"model":"other"})", .status = 404},
  };
  for (const auto& c : cases) {
    const net::Response refusal = Fetch({.target = "/v1/embeddings", .headers = c.headers, .body = c.body});
    ASSERT_EQ(refusal.status, c.status) << refusal.body;
    EXPECT_EQ(TextAt(Json::parse(refusal.body), "/error/type"), "invalid_request_error");
  }
  EXPECT_THAT(replica_.seen, IsEmpty());
}

TEST_F(GatewayTest, RefusesPastTheQueuesBoundAndAfterWaitingTooLong) {
  Routing routing = OneGroup({});
  routing.routes.max_waiting = 1;
  Start(routing);
  Send(Row(1));
  Until([&] { return gateway_->levels().waiting == 1; });
  const net::Response refusal = Fetch(Row(2));
  EXPECT_EQ(refusal.status, 429);
  EXPECT_EQ(refusal.headers.Get("Retry-After"), "1");
  EXPECT_THAT(TextAt(Json::parse(refusal.body), "/error"), HasSubstr("queue"));

  routing.routes.slo.latency = routing.routes.max_wait = 1ms;
  Start(routing);
  EXPECT_THAT(Fetch(Row(3)), HasStatus(429));
  EXPECT_EQ(gateway_->Count("spillway_refusals_total", "waited_too_long"), 1);
}

// Several gateways.

class TwoGatewaysTest : public GatewayTest {
 protected:
  TwoGatewaysTest() {
    routing_.pass = "leader's";
    leader_ = std::make_unique<RunningGateway>(routing_);
    routing_.pass = "follower's";
    routing_.candidates = {leader_->AsPeer("leader's")};
    Start(routing_);
  }

  Pending HeldAtTheReplica(int tag) {
    replica_.holds = true;
    Pending pending = Send(Row(tag));
    Until([&] { return !replica_.held.empty(); });
    return pending;
  }

  Routing routing_ = OneGroup({replica_.address()});
  std::unique_ptr<RunningGateway> leader_;
};

TEST_F(TwoGatewaysTest, ShareOneQueue) {
  HeldAtTheReplica(1);
  const Pending forwarded = Send(Row(2));
  net::HttpClient(loop_, net::Loopback(leader_->port())).Send(Row(3), 60s, [](const auto&) {});
  Until([&] { return leader_->levels().waiting == 2; });
  replica_.Release();
  EXPECT_THAT(Await(forwarded), HasTag(2));
  EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(1, 2));
  EXPECT_THAT(replica_.seen[1].headers.text(), Not(HasSubstr("Spillway")));
}

TEST_F(TwoGatewaysTest, OneThatForwardedDoesNotReportThatTimeAsSilent) {
  const auto seconds = [](RunningGateway& running) {
    return running.Do([](Gateway& gateway) { return gateway.Report(0).seconds.size(); });
  };
  Until([&] { return seconds(*leader_) >= 2; });
  EXPECT_EQ(seconds(*gateway_), 0);
}

TEST_F(TwoGatewaysTest, OnlyAGatewayCanClaimToHaveHopped) {
  const auto claiming = [](std::string_view pass) {
    return Row(1, {{"Spillway-Hop", pass}, {"Spillway-Remaining-Microseconds", "-1000000"}});
  };
  const auto misses = [](const RunningGateway& gateway) {
    return gateway.Count("spillway_objective_misses_total", "");
  };
  EXPECT_THAT(Fetch(claiming("a guess")), HasTag(1));
  EXPECT_EQ(leader_->Count("spillway_answers_total", "200"), 1);
  EXPECT_EQ(misses(*leader_), 0);

  EXPECT_THAT(Fetch(claiming("follower's")), HasTag(1));
  EXPECT_EQ(gateway_->Count("spillway_answers_total", "200"), 1);
  EXPECT_EQ(misses(*gateway_), 1);
}

TEST_F(TwoGatewaysTest, TheFollowerTakesOverFromALeaderThatCrashes) {
  const Pending pending = HeldAtTheReplica(1);
  leader_.reset();
  replica_.Release();
  EXPECT_THAT(Await(pending), HasTag(1));
  EXPECT_TRUE(gateway_->levels().dispatching);
}

TEST_F(TwoGatewaysTest, TheFollowerTakesOverFromALeaderThatHangsUntilItRecovers) {
  {
    const std::promise<void> frozen = leader_->Freeze();
    EXPECT_THAT(Fetch(Row(1)), HasTag(1));
  }
  Until([&] { return !gateway_->levels().dispatching; });
}

TEST_F(TwoGatewaysTest, BothDrainWithoutFailingARequest) {
  const Pending pending = HeldAtTheReplica(1);
  leader_->Drain();
  gateway_->Drain();
  Until([&] { return gateway_->levels().dispatching; });
  EXPECT_FALSE(gateway_->drained());
  replica_.Release();
  EXPECT_THAT(Await(pending), HasTag(1));
  Until([&] { return leader_->drained() && gateway_->drained(); });
  EXPECT_THAT(replica_.seen, SizeIs(1));
}

}  // namespace
}  // namespace spillway::gateway
