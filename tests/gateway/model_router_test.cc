#include "gateway/model_router.h"

#include "tests/gateway/rig.h"

namespace spillway::gateway {
namespace {

using testing::HasSubstr;

// The rig's replica and `other_` stand for the gateways of two services.
class ModelRouterTest : public GatewayTest {
 protected:
  ModelRouterTest() {
    EXPECT_TRUE(router_.Listen({}).ok());
    client_ = std::make_unique<net::HttpClient>(loop_, Url{.host = "127.0.0.1", .port = router_.port()});
  }
  void Add(const InferenceService& service, const ModelServer& server) {
    router_.Add(service, server.entrance());
  }
  static InferenceService Service(const std::string& name, const std::string& model,
                                  const std::string& protocol) {
    return {.name = name, .protocol = protocol, .model_name = model};
  }

  ModelServer other_{loop_};
  ModelRouter router_{loop_};
};

TEST_F(ModelRouterTest, ARequestGoesUnchangedToTheServiceWhoseModelItNames) {
  InferenceService chat = Service("chat", "BAAI/bge", "OpenAI");
  chat.adapters = {"sql"};
  Add(chat, replica_);
  Add(Service("rank", "BAAI", "OpenInference"), other_);
  const std::string form = "--x\r\nContent-Disposition: form-data; name=\"model\"\r\n\r\nsql\r\n--x--\r\n";
  const std::vector<std::pair<net::Request, ModelServer*>> cases = {
      {{.target = "/v1/embeddings", .body = R"({"input": [{"model": "BAAI"}], "model": "BAAI\/bge"})"},
       &replica_},
      {{.target = "/v1/chat/completions", .body = R"({"model": "sql"})"}, &replica_},
      {{.target = "/v1/audio/transcriptions",
        .headers = {{"Content-Type", "multipart/form-data; boundary=x"}},
        .body = form},
       &replica_},
      {{.method = "GET", .target = "/v1/models/BAAI%2Fbge"}, &replica_},
      {{.target = "/v2/models/BAAI/versions/1/infer?a=b/c", .body = "{}"}, &other_},
      {{.target = "/v1/models/BAAI:predict", .body = "{}"}, &other_},
      {net::GrpcRequest(protocols::kModelMetadata, protocols::BodyThatNames("BAAI")), &other_},
      {{.method = "GET", .target = "/health", .headers = {{"Spillway-Model", "BAAI"}}}, &other_},
  };
  for (const auto& [request, server] : cases) {
    SCOPED_TRACE(request.target);
    Fetch(request);
    ASSERT_EQ(server->seen.size(), 1);
    EXPECT_EQ(server->seen[0].target, request.target);
    EXPECT_EQ(server->seen[0].body, request.body);
    server->seen.clear();
  }
}

TEST_F(ModelRouterTest, AModelThatIsMissingUnknownOrAmbiguousIsRefusedWithTheCause) {
  Add(Service("one", "m", "OpenInference"), replica_);
  Add(Service("two", "m", "OpenInference"), other_);
  EXPECT_THAT(Fetch({.target = "/v1/embeddings", .body = "{"}).body, HasSubstr("Spillway-Model"));
  EXPECT_THAT(Fetch({.target = "/v2/models/n/infer"}), HasStatus(404));
  EXPECT_THAT(Fetch(Row(1)), HasStatus(409));
  router_.Remove("one");
  EXPECT_THAT(Fetch(Row(1)), HasTag(1));
  EXPECT_TRUE(replica_.seen.empty());
}

TEST_F(ModelRouterTest, OnlyModelsThatNeedNoKeyAreListed) {
  InferenceService guarded = Service("guarded", "secret", "OpenAI");
  guarded.gateway.api_keys = "keys";
  Add(guarded, replica_);
  Add(Service("open", "public", "OpenAI"), other_);
  const Json list = Json::parse(Fetch({.method = "GET", .target = "/v1/models"}).body);
  EXPECT_EQ(At(list, "/data").size(), 1);
  EXPECT_EQ(TextAt(list, "/data/0/id"), "public");
}

TEST_F(ModelRouterTest, OneServicesFullBuffersRefuseOnlyItsOwnRequests) {
  InferenceService stuck = Service("stuck", "stuck", "Http");
  stuck.gateway.max_buffered_bytes = 1 << 20;
  Add(stuck, replica_);
  Add(Service("fine", "m", "OpenInference"), other_);
  replica_.holds = true;
  const net::Request large{.target = "/v2/models/stuck/infer", .body = std::string(400'000, ' ')};
  const std::vector<Pending> held = {Send(large), Send(large)};
  Until([&] { return replica_.held.size() == 2; });
  EXPECT_THAT(Fetch(large), HasStatus(429));
  net::Request other = Row(1);
  other.body.append(400'000, ' ');
  EXPECT_THAT(Fetch(other), HasTag(1));

  replica_.Release();
  for (const Pending& each : held) Await(each);
  EXPECT_THAT(Fetch(large), HasStatus(422));
}

TEST_F(ModelRouterTest, AServiceThatHasStoppedAnswersForItself) {
  Add(Service("one", "m", "OpenInference"), ModelServer(loop_));
  EXPECT_THAT(Fetch(Row(1)), HasStatus(503));
}

TEST_F(ModelRouterTest, ALongStreamPausesWhileItsClientIsBehind) {
  Add(Service("one", "m", "OpenInference"), replica_);
  replica_.holds = true;
  const Pending streamed = Send(Row(1));
  Until([&] { return replica_.held.size() == 1; });
  net::Responder& stream = replica_.held[0].responder;
  stream.StartStream(200, {});
  size_t sent = 0;
  for (int pauses = 0; pauses < 10; ++pauses) {
    bool has_caught_up = false;
    for (bool goes_on = true; goes_on; sent += 10'000)
      goes_on = stream.SendPiece(std::string(10'000, 'x'), [&] { has_caught_up = true; });
    Until([&] { return has_caught_up; });
  }
  stream.EndStream();
  EXPECT_EQ(Await(streamed).body.size(), sent);
}

TEST_F(ModelRouterTest, AStreamPassesThroughAndAClientThatLeavesIsHungUpOn) {
  Add(Service("one", "m", "OpenInference"), replica_);
  replica_.holds = true;
  const Pending streamed = Send(Row(1));
  Until([&] { return replica_.held.size() == 1; });
  net::Responder& stream = replica_.held[0].responder;
  stream.StartStream(200, {});
  stream.SendPiece("first", nullptr);
  stream.EndStream();
  EXPECT_EQ(Await(streamed).body, "first");

  const Pending left = Send(Row(2));
  Until([&] { return replica_.held.size() == 2; });
  bool is_abandoned = false;
  replica_.held[1].responder.OnAbandoned([&] { is_abandoned = true; });
  left.call.Cancel();
  Until([&] { return is_abandoned; });
  EXPECT_TRUE(is_abandoned);
}

}  // namespace
}  // namespace spillway::gateway
