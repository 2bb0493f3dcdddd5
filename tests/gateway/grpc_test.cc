// What the gateway decides about gRPC calls. test_grpc.py has the wire format, against other projects' code.

#include "lib/net/pipe.h"
#include "lib/protocols/grpc/protobuf.h"
#include "lib/text/grpc_framing.h"
#include "tests/gateway/rig.h"

namespace spillway::gateway {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view kStreamInfer = "/inference.GRPCInferenceService/ModelStreamInfer";

class GrpcTest : public GatewayTest {
 protected:
  // The replica takes gRPC at its one port.
  Routing OnlyGrpc() {
    Routing routing = OneGroup({replica_.address()});
    routing.routes.plan.groups[0].port = routing.routes.plan.groups[0].grpc_port = replica_.port();
    routing.node_wires = Wires::kGrpc;
    blocks_by_grpc_ = true;
    return routing;
  }
  static net::Request Call(int tag, TimePoint deadline = kNever) {
    net::Request request = ByGrpc(Row(tag));
    request.carriage.deadline = deadline;
    return request;
  }
};

TEST_F(GrpcTest, EitherKindOfClientMergesAtEitherKindOfServer) {
  for (const bool server_speaks_grpc : {false, true}) {
    Start(server_speaks_grpc ? OnlyGrpc() : OneGroup({replica_.address()}));
    Fetch(Call(1));  // It finds out that a REST server reads only JSON.
    EXPECT_THAT(Together({Call(1), Row(2), Call(3), Row(4)}),
                ElementsAre(HasTag(1), HasTag(2), HasTag(3), HasTag(4)));
    EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(2, 2));
    for (const net::Request& seen : replica_.seen) EXPECT_EQ(seen.carriage.is_grpc, server_speaks_grpc);
  }
}

TEST_F(GrpcTest, OneBadRequestFailsAloneWithTheServersOwnStatus) {
  Start(OnlyGrpc());
  const std::vector<net::Response> answers = Together({Call(1), Call(-2), Call(3), Row(-4)});
  EXPECT_THAT(answers, ElementsAre(HasTag(1), HasStatus(400), HasTag(3), HasStatus(400)));
  EXPECT_EQ(answers[1].trailers.Get("grpc-status"), "3");
  EXPECT_TRUE(Json::parse(answers[3].body).contains("error"));
}

TEST_F(GrpcTest, ASharedCallHasTheLastOfItsDeadlines) {
  Start(OnlyGrpc());
  const TimePoint now = loop_.Now();
  Together({Call(1, now + 100s), Call(2, now + 200s)});
  EXPECT_NEAR((replica_.seen.at(0).carriage.deadline - now).count(), 200, 10);
  Together({Call(1, now + 100s), Call(2)});
  EXPECT_EQ(replica_.seen.at(0).carriage.deadline, kNever);
}

TEST_F(GrpcTest, ARequestWhoseDeadlinePassesInTheQueueNeverRuns) {
  Start(OnlyGrpc());
  const std::vector<Pending> queued = Queue({Call(1), Call(2, loop_.Now() + 1s)});
  EXPECT_THAT(Await(queued[1]), HasStatus(504));
  replica_.Release();
  EXPECT_THAT(Await(queued[0]), HasTag(1));
  EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(1));
}

TEST_F(GrpcTest, ACancellationReachesTheServerAndFreesTheSlot) {
  Start(OnlyGrpc());
  replica_.holds = true;
  const Pending left = Send(Call(1));
  Until([&] { return replica_.held.size() == 1; });
  bool is_cancelled = false;
  replica_.held[0].responder.OnAbandoned([&] { is_cancelled = true; });
  left.call.Cancel();
  Until([&] { return is_cancelled; });
  Send(Call(2));
  Until([&] { return replica_.held.size() == 2; });
  EXPECT_EQ(gateway_->Count("spillway_calls_total", "failed"), 0);
}

TEST_F(GrpcTest, ACallThatIsTooLargeForTheServerIsMadeSmallerFromThenOn) {
  Start(OnlyGrpc());
  replica_.model = [](const net::Request& request) {
    const int rows = RowsOfEach({request})[0];
    if (rows <= 3) return Echo(request);
    return net::Response{.status = 429,
                         .body = std::format("Received message larger than max ({}000 vs. 3500)", rows)};
  };
  const std::vector<net::Request> six = {Call(1), Call(2), Call(3), Call(4), Call(5), Call(6)};
  EXPECT_THAT(Together(six), Each(HasStatus(200)));
  EXPECT_THAT(Together(six), Each(HasStatus(200)));
  EXPECT_THAT(RowsOfEach(replica_.seen), ElementsAre(3, 3));
}

TEST_F(GrpcTest, WhatNoServerCouldTakeIsRefusedAtOnce) {
  Start(OneGroup({replica_.address()}));
  const net::Response unknown = Fetch(net::GrpcRequest("/other.Service/Do", Framed("")));
  EXPECT_EQ(unknown.trailers.Get("grpc-status"), "12");
  EXPECT_THAT(net::MessageIn(unknown.trailers), HasSubstr("grpcPort"));
  EXPECT_THAT(Fetch(net::GrpcRequest(protocols::kModelInfer, Framed("\xff"))), HasStatus(400));
  EXPECT_THAT(Fetch(net::GrpcRequest(protocols::kModelInfer, protocols::BodyThatNames("other"))),
              HasStatus(404));
  EXPECT_THAT(Fetch(net::GrpcRequest(protocols::kModelInfer, protocols::BodyThatNames("m", ".."))),
              HasStatus(400));
  Start(OnlyGrpc());
  EXPECT_THAT(Fetch({.target = "/v2/models/m/generate"}), HasStatus(405));
  EXPECT_TRUE(replica_.seen.empty());
}

TEST_F(GrpcTest, AnErrorAfterMessagesIsCountedAsOne) {
  Start(OnlyGrpc());
  replica_.holds = true;
  const Pending pending = Send(net::GrpcRequest("/other.Service/List", Framed("")));
  Until([&] { return replica_.held.size() == 1; });
  net::Responder& server = replica_.held[0].responder;
  server.StartStream(200, {{"content-type", net::kGrpcContentType}});
  server.SendPiece(Framed("one"), nullptr);
  server.EndStream(net::GrpcTrailers({.message = "broke", .code = 500}));
  const net::Response answer = Await(pending);
  EXPECT_EQ(answer.body, Framed("one"));
  EXPECT_EQ(net::MessageIn(answer.trailers), "broke");
  EXPECT_EQ(gateway_->Count("spillway_answers_total", "500"), 1);
  EXPECT_EQ(replica_.seen.size(), 1);
}

TEST_F(GrpcTest, AnOpenStreamHoldsASlotUntilItsFirstAnswerAndItsReplicaUntilItsEnd) {
  Start(OnlyGrpc());
  replica_.holds = true;
  net::Request open = net::GrpcRequest(kStreamInfer, Call(1).body);
  const auto rest = open.carriage.rest = std::make_shared<net::Pipe>(loop_, [](size_t) {});
  const Pending stream = Send(open);
  Until([&] { return replica_.held.size() == 1; });
  Send(Call(2));
  Until([&] { return gateway_->levels().waiting == 1; });
  net::Responder& server = replica_.held[0].responder;
  server.StartStream(200, {{"content-type", net::kGrpcContentType}});
  server.SendPiece(Framed(""), nullptr);
  Until([&] { return replica_.held.size() == 2; });
  replica_.held[1].responder.Send(Echo(replica_.held[1].request));

  rest->Write(Call(3).body + Call(4).body, 2, false);
  Until([&] { return gateway_->Count("spillway_stream_messages_total", "") == 2; });
  gateway_->Route(OneGroup({}));
  const auto in_use = [&] {
    return gateway_->Do([](Gateway& gateway) { return *gateway.Report(0).in_use; });
  };
  EXPECT_THAT(in_use(), ElementsAre(replica_.address()));
  bool is_cancelled = false;
  server.OnAbandoned([&] { is_cancelled = true; });
  stream.call.Cancel();
  Until([&] { return is_cancelled && in_use().empty(); });
}

TEST_F(GrpcTest, AStreamsMessageThatIsHeldToBeRenamedCountsAgainstTheBuffers) {
  Routing routing = OnlyGrpc();
  routing.routes.plan.groups[0].model_name = "its own";
  routing.settings.max_buffered_bytes = 4 << 20;
  Start(routing);
  replica_.holds = true;
  net::Request open = net::GrpcRequest(kStreamInfer, Call(1).body);
  const auto rest = open.carriage.rest = std::make_shared<net::Pipe>(loop_, [](size_t) {});
  const Pending stream = Send(open);
  Until([&] { return replica_.held.size() == 1; });
  rest->Write(Framed(std::string(20 << 20, 'x')), 1, false);
  EXPECT_THAT(net::MessageIn(Await(stream).trailers), HasSubstr("too many bytes"));
}

TEST_F(GrpcTest, TfServingsPredictGoesAloneAndUnderTheServersNameForTheModel) {
  Routing routing = OnlyGrpc();
  routing.protocol = &protocols::KServeV1();
  routing.routes.plan.groups[0].model_name = "its own";
  Start(routing);
  const auto naming = [](uint32_t field, std::string_view model) {
    std::string message = "\x78\x01";  // A field that no one knows.
    protocols::AppendBytesField(message, field, *OnlyMessage(protocols::BodyThatNames(model)));
    return Framed(message);
  };
  replica_.model = [&](const net::Request&) { return net::GrpcAnswer(naming(2, "its own")); };
  EXPECT_EQ(Fetch(net::GrpcRequest("/tensorflow.serving.PredictionService/Predict", naming(1, "m"))).body,
            naming(2, "m"));
  EXPECT_EQ(replica_.seen.at(0).body, naming(1, "its own"));
}

}  // namespace
}  // namespace spillway::gateway
