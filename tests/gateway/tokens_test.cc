// A language model's requests, through a real gateway.

#include "tests/gateway/rig.h"

namespace spillway::gateway {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

constexpr std::string_view kToken = "data: {\"choices\":[{\"delta\":{\"content\":\"a\"}}]}\n\n";
constexpr std::string_view kError = "data: {\"error\":{\"message\":\"engine died\",\"code\":500}}\n\n";
constexpr std::string_view kEnd =
    "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\n"
    "data: {\"choices\":[],\"usage\":{\"prompt_tokens\":100,\"completion_tokens\":20,"
    "\"prompt_tokens_details\":{\"cached_tokens\":60}}}\n\n"
    "data: [DONE]\n\n";

net::Response Stream(std::string_view first, std::string_view second = "") {
  return {.headers = {{"Content-Type", "text/event-stream"}, {"OpenAI-Organization", "ours"}},
          .body = std::format("{}{}", first, second)};
}

net::Response Whole(const net::Request& /*request*/) { return Stream(kToken, kEnd); }

net::Request Chat(Json fields = Json::object(), const std::string& text = "hello") {
  fields.update({{"stream", true}, {"messages", {{{"role", "user"}, {"content", text}}}}});
  return {.target = "/v1/chat/completions", .body = Dump(fields)};
}

// The calls that had the model run, and not those that asked the server about itself.
std::vector<Json> PostsTo(const ModelServer& server) {
  std::vector<Json> bodies;
  for (const net::Request& request : server.seen) {
    if (request.method == "POST") bodies.push_back(Json::parse(request.body));
  }
  return bodies;
}

class TokensTest : public GatewayTest {
 protected:
  TokensTest() {
    routing_.routes.slo.per_token = 1min;
    routing_.adapters = {"sql", "legal"};
    Group& group = routing_.routes.plan.groups[0];
    group.batches.clear();
    group.concurrency = 4;
    replica_.model = other_.model = api_.model = Whole;
  }

  void AddSecondReplica() { routing_.routes.replicas["fp32"].push_back(other_.address()); }

  // With no replica, all that may go to the API does.
  PlannedEndpoint& LeaveOnlyTheApi() {
    routing_.routes.replicas.clear();
    PlannedEndpoint& endpoint = AddEndpoint(routing_, api_);
    endpoint.provider = "OpenAI";
    endpoint.url += "/openai/v1";
    endpoint.batches.clear();
    endpoint.api = ApiTerms{.prices = {.input = 1000, .cached_input = 100, .output = 3000}};
    return endpoint;
  }

  void ExpectToWait(const net::Request& request) {
    const Pending pending = Send(request);
    Until([&] { return pending.outcome->has_value() || gateway_->levels().waiting == 1; });
    EXPECT_FALSE(pending.outcome->has_value());
  }

  ModelServer other_{loop_};
  ModelServer api_{loop_};
  Routing routing_ = OneGroup({replica_.address()}, protocols::LanguageModels());
};

TEST_F(TokensTest, AReplicaGetsAsManyStreamsAsItHasSlotsAndAClientThatLeavesFreesOne) {
  replica_.holds = true;
  Start(routing_);
  std::vector<Pending> chats;
  for (size_t count = 1; count <= 5; ++count) {
    chats.push_back(Send(Chat()));
    Until([&] { return PostsTo(replica_).size() + gateway_->levels().waiting == count; });
  }
  EXPECT_THAT(PostsTo(replica_), SizeIs(4));
  chats[0].call.Cancel();
  Until([&] { return PostsTo(replica_).size() == 5; });
  replica_.Release();
  EXPECT_THAT(Await(chats[4]), HasStatus(200));
}

TEST_F(TokensTest, TokensAreCountedWithoutShowingAClientUsageThatItDidNotAskFor) {
  Start(routing_);
  EXPECT_THAT(Fetch(Chat()).body, AllOf(Not(HasSubstr("usage")), EndsWith("[DONE]\n\n")));
  EXPECT_EQ(At(PostsTo(replica_).at(0), "/stream_options/include_usage"), true);
  EXPECT_THAT(Fetch(Chat({{"stream_options", {{"include_usage", true}}}})).body, HasSubstr("usage"));
  Until([&] { return gateway_->Count("spillway_tokens_total", "output") == 40; });
  EXPECT_EQ(gateway_->Count("spillway_tokens_total", "cached"), 120);
}

TEST_F(TokensTest, AnErrorIsRetriedBeforeTheFirstTokenAndNeverAfter) {
  AddSecondReplica();
  std::deque<net::Response> answers = {Stream(kError), Stream(kToken, kEnd), Stream(kToken, kError)};
  replica_.model = other_.model = [&](const net::Request& request) {
    if (request.method != "POST" || answers.empty()) return net::Response{.status = 404};
    net::Response answer = answers.front();
    answers.pop_front();
    return answer;
  };
  Start(routing_);
  EXPECT_THAT(Fetch(Chat()).body, AllOf(Not(HasSubstr("died")), EndsWith("[DONE]\n\n")));
  EXPECT_EQ(Fetch(Chat()).body, std::format("{}{}", kToken, kError));
  Until([&] { return gateway_->Count("spillway_objective_misses_total", "") == 1; });
  EXPECT_EQ(PostsTo(replica_).size() + PostsTo(other_).size(), 3);
}

TEST_F(TokensTest, AStreamThatStopsEarlyEndsInAnError) {
  replica_.model = [](const net::Request& /*request*/) { return Stream(kToken); };
  Start(routing_);
  EXPECT_THAT(Fetch(Chat()).body, HasSubstr("stopped before the end"));
}

TEST_F(TokensTest, EachConversationReturnsToTheReplicaThatHasItsPrefix) {
  AddSecondReplica();
  replica_.holds = other_.holds = true;
  Start(routing_);
  const std::array openings = {std::string(40'000, 'a'), std::string(40'000, 'b')};
  const std::array firsts = {Send(Chat(Json::object(), openings[0])),
                             Send(Chat(Json::object(), openings[1]))};
  Until([&] { return PostsTo(replica_).size() == 1 && PostsTo(other_).size() == 1; });
  replica_.Release();
  other_.Release();
  for (const Pending& first : firsts) Await(first);
  for (const int which : {1, 0, 0, 1}) Fetch(Chat(Json::object(), openings.at(which) + " and then?"));
  for (const ModelServer* server : {&replica_, &other_}) {
    std::string letters;
    for (const Json& body : PostsTo(*server)) letters += TextAt(body, "/messages/0/content").front();
    EXPECT_THAT(letters, testing::AnyOf("aaa", "bbb"));
  }
}

TEST_F(TokensTest, AFollowUpFindsItsStoredResponseEvenThroughANewGateway) {
  AddSecondReplica();
  replica_.model = other_.model = [](const net::Request& /*request*/) {
    return net::Response{.body = R"({"id":"resp_1","object":"response","status":"completed"})"};
  };
  routing_.routes.replicas["fp32"].erase(routing_.routes.replicas["fp32"].begin());
  Start(routing_);
  const Json made = Json::parse(Fetch({.target = "/v1/responses", .body = R"({"input":"a"})"}).body);
  routing_.routes.replicas["fp32"] = {replica_.address(), other_.address()};
  Start(routing_);
  for (int turn = 0; turn < 4; ++turn)
    Fetch({.target = "/v1/responses", .body = Dump({{"input", "b"}, {"previous_response_id", made["id"]}})});
  EXPECT_THAT(PostsTo(replica_), IsEmpty());
  EXPECT_EQ(PostsTo(other_).back()["previous_response_id"], "resp_1");
  EXPECT_THAT(Fetch({.method = "DELETE", .target = "/v1/responses/" + TextAt(made, "/id")}), HasStatus(200));
  EXPECT_EQ(other_.seen.back().target, "/v1/responses/resp_1");
}

TEST_F(TokensTest, AHostedApiGetsItsOwnPathAndModelNameAndIsPaidByTheToken) {
  LeaveOnlyTheApi().warm = 2;
  Start(routing_);
  const net::Response answer = Fetch(Chat({{"model", "m"}}));
  EXPECT_EQ(answer.headers.Get("Spillway-Tier"), "serverless");
  EXPECT_EQ(answer.headers.Get("OpenAI-Organization"), "");
  ASSERT_THAT(api_.seen, SizeIs(1));
  EXPECT_EQ(api_.seen[0].target, "/openai/v1/chat/completions");
  EXPECT_EQ(PostsTo(api_)[0]["model"], "small");
  Until([&] { return gateway_->Count("spillway_key_cost_dollars_total", "") > 0; });
  EXPECT_NEAR(gateway_->Count("spillway_key_cost_dollars_total", "serverless"), 0.04 + 0.006 + 0.06, 1e-9);
}

TEST_F(TokensTest, OnlyDeclaredModelsAreServedAndAnAdapterSpillsOnlyWhereItIs) {
  LeaveOnlyTheApi().adapters = {{"sql", "team/sql-v2"}};
  Start(routing_);
  EXPECT_THAT(Fetch(Chat({{"model", "a-dearer-model"}})), HasStatus(404));
  EXPECT_THAT(Fetch({.target = "/v1/load_lora_adapter", .body = "{}"}), HasStatus(404));
  EXPECT_THAT(Fetch(Chat({{"model", "sql"}})), HasStatus(200));
  ExpectToWait(Chat({{"model", "legal"}}));
  ASSERT_THAT(api_.seen, SizeIs(1));
  EXPECT_EQ(PostsTo(api_)[0]["model"], "team/sql-v2");
}

TEST_F(TokensTest, AnApisLimitOnRequestsIsKept) {
  LeaveOnlyTheApi().api.value().requests_per_minute = 2;
  Start(routing_);
  for (int i = 0; i < 2; ++i) EXPECT_THAT(Fetch(Chat()), HasStatus(200));
  ExpectToWait(Chat());
  EXPECT_THAT(api_.seen, SizeIs(2));
}

TEST_F(TokensTest, AThrottledRequestIsSentAgainNoSoonerThanTheApiAsked) {
  std::vector<TimePoint> calls;
  api_.model = [&](const net::Request& request) {
    calls.push_back(loop_.Now());
    return calls.size() > 1 ? Whole(request)
                            : net::Response{.status = 429, .headers = {{"Retry-After", "2"}}};
  };
  LeaveOnlyTheApi();
  Start(routing_);
  EXPECT_THAT(Fetch(Chat()), HasStatus(200));
  ASSERT_THAT(calls, SizeIs(2));
  EXPECT_GT(calls[1] - calls[0], 1.9s);
}

}  // namespace
}  // namespace spillway::gateway
