// Through the gateway a client gets what the server would have given it, and its request runs once.

#include "tests/gateway/rig.h"

namespace spillway::gateway {
namespace {

using protocols::OpenAi;
using protocols::PlainHttp;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

using FidelityTest = GatewayTest;

// An echo whose output has `parameters`, which `describe` makes from the request's tags.
auto EchoWith(std::function<Json(const std::vector<int>&)> describe) {
  return [describe = std::move(describe)](const net::Request& request) {
    net::Response response = Echo(request);
    Json body = Json::parse(response.body);
    if (body.contains("outputs")) body["outputs"][0]["parameters"] = describe(TagsIn(response));
    response.body = Dump(body);
    return response;
  };
}

TEST_F(FidelityTest, NoAnswerHasAnotherCallersParameters) {
  const std::function<Json(const std::vector<int>&)> servers[] = {
      [](const auto& tags) { return Json{{"source", tags}}; },
      [](const auto& tags) { return Json{{"source", Dump(tags)}}; },
      [](const auto& tags) { return Json{{"source", tags.front()}}; }};
  for (const auto& describe : servers) {
    Start(OneGroup({replica_.address()}));
    replica_.model = EchoWith(describe);
    for (const size_t calls : {4, 3}) {  // The first merged call shows that no more should be made.
      const auto answers = Together({Row(1), Row(2), Row(3)});
      for (int tag = 1; tag <= 3; ++tag)
        EXPECT_EQ(At(Json::parse(answers[tag - 1].body), "/outputs/0/parameters"), describe({tag}));
      EXPECT_THAT(replica_.seen, SizeIs(calls));
    }
  }
}

TEST_F(FidelityTest, AnswersWithAConstantStillMerge) {
  Start(OneGroup({replica_.address()}));
  replica_.model = EchoWith([](const auto&) { return Json{{"content_type", "np"}}; });
  Together({Row(1), Row(2)});
  EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(2));

  replica_.model = EchoWith([](const auto&) { return Json{{"unit", "cm"}}; });
  Together({Row(1), Row(2), Row(3), Row(4)});
  EXPECT_THAT(Together({Row(5), Row(6)})[1].body, HasSubstr(R"("unit":"cm")"));
  EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(2));
}

class UncheckedTest : public GatewayTest {
 protected:
  UncheckedTest() {
    Routing routing = OneGroup({replica_.address()});
    routing.routes.plan.groups[0].unchecked = true;
    routing.routes.plan.groups[0].batch_size = 3;
    Start(routing);
  }

  // Answers them one by one, which leads to a check of all three together.
  void Check(const std::vector<int>& tags) {
    replica_.seen.clear();
    for (const int tag : tags) EXPECT_THAT(Fetch(Row(tag)), HasTag(tag));
    Until([&] { return replica_.seen.size() == 4; });
    EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(1, 1, 1, 3));
    const TimePoint judged = loop_.Now() + 200ms;
    Until([&] { return loop_.Now() > judged; });
  }
  void ReverseBatches() {
    replica_.model = [](const net::Request& request) {
      std::vector<int> tags = TagsIn(Echo(request));
      std::ranges::reverse(tags);
      return Echo(tags.empty() ? request : Tagged(protocols::OpenInference(), tags));
    };
  }
};

TEST_F(UncheckedTest, MergesOnceACheckHasShownEqualAnswers) {
  Check({1, 2, 3});
  EXPECT_THAT(Together({Row(4), Row(5)}), ElementsAre(HasTag(4), HasTag(5)));
  EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(2));
}

TEST_F(UncheckedTest, NeverMergesForAServerThatMixesRowsUpAndTellsThePlanner) {
  ReverseBatches();
  Check({1, 2, 3});
  EXPECT_THAT(Together({Row(4), Row(5)}), ElementsAre(HasTag(4), HasTag(5)));
  EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(1, 1));
  EXPECT_TRUE(gateway_->Do([](Gateway& gateway) { return gateway.Report(0).troubles["fp32"].unmerged; }));
}

// A server whose score for a row is its tag, and in a batch `error` times that more.
auto ScoresOffBy(double error) {
  return [error](const net::Request& request) {
    net::Response response = Echo(request);
    const std::vector<int> tags = TagsIn(response);
    if (tags.empty()) return response;
    Json scores;
    for (const int tag : tags) scores.push_back(tag * (tags.size() > 1 ? 1 + error : 1));
    Json body = Json::parse(response.body);
    body["outputs"].push_back(
        {{"name", "score"}, {"datatype", "FP32"}, {"shape", {tags.size()}}, {"data", scores}});
    response.body = Dump(body);
    return response;
  };
}

TEST_F(UncheckedTest, MergesForAServerThatRoundsLikeHalfPrecision) {
  replica_.model = ScoresOffBy(0.008);
  Check({1, 5, 9});
  Together({Row(4), Row(5)});
  EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(2));
}

TEST_F(UncheckedTest, AnswersTooAlikeForTheirRoundingLeaveItToALaterCheck) {
  replica_.model = ScoresOffBy(0.008);
  Check({7, 7, 7});
  Check({1, 5, 9});
  Together({Row(4), Row(5)});
  EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(2));
}

TEST_F(UncheckedTest, NeverMergesForAServerWhoseRowsAffectEachOther) {
  replica_.model = ScoresOffBy(0.15);
  Check({1, 5, 9});
  Together({Row(4), Row(5)});
  EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(1, 1));
}

TEST_F(UncheckedTest, ACheckOfEqualRequestsProvesNothingForOthers) {
  ReverseBatches();
  Check({1, 1, 1});
  Together({Row(1), Row(1)});
  EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(2));
  EXPECT_THAT(Together({Row(4), Row(5)}), ElementsAre(HasTag(4), HasTag(5)));
}

TEST_F(FidelityTest, MergedAnswersKeepCorsHeadersAndNoOneElses) {
  Start(OneGroup({replica_.address()}));
  replica_.model = [](const net::Request& request) {
    net::Response response = Echo(request);
    response.headers.Add({{"Access-Control-Allow-Origin", request.headers.Get("Origin")},
                          {"Vary", "Origin"},
                          {"X-Request-Id", request.headers.Get("X-Request-Id")},
                          {"Set-Cookie", "a"}});
    return response;
  };
  const auto from = [](int tag, std::string_view origin) {
    return Row(tag, {{"Origin", origin}, {"X-Request-Id", std::to_string(tag)}});
  };
  const auto answers =
      Together({from(1, "https://a.example"), from(2, "https://b.example"), from(3, "https://a.example")});
  EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(2, 1));
  EXPECT_EQ(answers[1].headers.Get("Access-Control-Allow-Origin"), "https://b.example");
  EXPECT_EQ(
      answers[2].headers.text(),
      "Access-Control-Allow-Origin: https://a.example\r\nVary: Origin\r\nContent-Type: application/json\r\n"
      "Spillway-Variant: fp32\r\nSpillway-Tier: vm\r\n");
}

TEST_F(FidelityTest, ASequenceStaysOnOneReplica) {
  const ModelServer second(loop_);
  Start(OneGroup({replica_.address(), second.address()}));
  net::Request step = Row(1);
  step.body.insert(1, R"("parameters":{"sequence_id":"s7"},)");
  for (int i = 0; i < 4; ++i) EXPECT_THAT(Fetch(step), HasTag(1));
  EXPECT_THAT((std::array{replica_.seen.size(), second.seen.size()}), testing::UnorderedElementsAre(0, 4));
}

TEST_F(FidelityTest, LocationNamesNoPod) {
  Start(OneGroup({replica_.address()}, PlainHttp()));
  replica_.model = [](const net::Request& request) {
    return net::Response{.status = 307, .headers = {{"Location", request.body}}};
  };
  const std::string pod = replica_.address();
  const std::pair<std::string, std::string> cases[] = {
      {"http://" + pod + "/predict?a=1", "/predict?a=1"},
      {"https://" + pod, "/"},
      {"//127.0.0.1/docs", "/docs"},
      {"http://" + pod + "//other.example", "/.//other.example"},
      {"https://other.example/127.0.0.1", "https://other.example/127.0.0.1"},
      {"/login?next=http://127.0.0.1/", "/login?next=http://127.0.0.1/"}};
  for (const auto& [given, expected] : cases)
    EXPECT_EQ(Fetch({.target = "/", .body = given}).headers.Get("Location"), expected);
}

TEST_F(FidelityTest, AStreamOfAnyTypeFlowsAndCarriesTheClientsModelName) {
  Routing routing = OneGroup({replica_.address()}, OpenAi());
  routing.routes.plan.groups[0].model_name = "theirs";
  Start(routing);
  for (const std::string type : {"application/json", "application/jsonl", "text/event-stream"}) {
    net::RawClient client(loop_, gateway_->port());
    replica_.holds = true;
    client.Send("POST /v1/completions HTTP/1.1\r\nContent-Length: 13\r\n\r\n{\"model\":\"m\"}");
    Until([&] { return replica_.held.size() == 1; });
    net::Responder& server = replica_.held[0].responder;
    server.StartStream(200, {{"Content-Type", type}});
    server.SendPiece(R"({"model":"theirs","text":"first"})", nullptr);
    EXPECT_THAT(client.ReadUntil("first"), HasSubstr(R"({"model":"m","text":"first"})"));
    server.EndStream();
    replica_.held.clear();
  }
}

TEST_F(FidelityTest, ACutCallRunsAgainOnlyIfSomethingSaysThatIsSafe) {
  const net::Request post{.target = "/charge"};
  const struct {
    std::string_view name;
    net::Request request;
    std::function<void(Routing&)> change;
    bool runs_again;
  } cases[] = {
      {"a plain POST", post, [](Routing&) {}, false},
      {"a PUT", {.method = "PUT", .target = "/charge"}, [](Routing&) {}, true},
      {"a key", {.target = "/charge", .headers = {{"Idempotency-Key", "7"}}}, [](Routing&) {}, true},
      {"the service's word", post, [](Routing& routing) { routing.settings.idempotent = true; }, true},
      {"an inference", Row(1), [](Routing& routing) { routing.protocol = &protocols::OpenInference(); },
       true},
      {"another POST",
       {.target = "/v1/files"},
       [](Routing& routing) { routing.protocol = &OpenAi(); },
       false},
      {"mode Recommend", Row(1),
       [](Routing& routing) {
         routing.protocol = &protocols::OpenInference();
         routing.is_recommending = true;
       },
       false}};
  for (const auto& c : cases) {
    Routing routing = OneGroup({replica_.address()}, PlainHttp());
    c.change(routing);
    Start(routing);
    replica_.Release();
    Fetch(c.request);  // Leaves a kept connection.
    replica_.seen.clear();
    replica_.holds = true;
    const Pending pending = Send(c.request);
    Until([&] {
      replica_.held.clear();
      return pending.outcome->has_value();
    });
    EXPECT_THAT(Await(pending), HasStatus(502)) << c.name;
    EXPECT_THAT(replica_.seen, SizeIs(c.runs_again ? 3 : 1)) << c.name;
  }
}

TEST_F(FidelityTest, APostThatALostGatewayHadIsNotRunAgain) {
  Routing routing = OneGroup({replica_.address()}, PlainHttp());
  routing.pass = "pass";
  auto leader = std::make_unique<RunningGateway>(routing);
  routing.candidates = {leader->AsPeer("pass")};
  Start(routing);
  replica_.holds = true;
  const Pending pending = Send({.target = "/charge"});
  Until([&] { return replica_.held.size() == 1; });
  leader.reset();
  EXPECT_THAT(Await(pending), HasStatus(502));
  EXPECT_THAT(replica_.seen, SizeIs(1));
}

}  // namespace
}  // namespace spillway::gateway
