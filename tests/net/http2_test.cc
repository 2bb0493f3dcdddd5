#include <gmock/gmock.h>

#include <deque>

#include "lib/net/grpc.h"
#include "lib/net/http_server.h"
#include "lib/net/pipe.h"
#include "lib/text/grpc_framing.h"
#include "tests/net/loopback.h"

namespace spillway::net {
namespace {

using testing::HasSubstr;

enum FrameType : uint8_t { kData = 0, kHeaders = 1, kReset = 3, kSettings = 4, kPing = 6, kGoAway = 7 };
enum Flag : uint8_t { kEndStream = 1, kAck = 1, kEndHeaders = 4 };

std::string BigEndian(size_t number, size_t bytes) {
  std::string text;
  while (bytes-- > 0) text += static_cast<char>(number >> (8 * bytes));
  return text;
}

std::string Frame(FrameType type, int flags, size_t stream, std::string_view payload = "") {
  return BigEndian(payload.size(), 3) + BigEndian(type, 1) + BigEndian(flags, 1) +
         BigEndian(stream, 4).append(payload);
}

std::string Preface() {
  return "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + Frame(kSettings, 0, 0) + Frame(kSettings, kAck, 0);
}

// The head of a gRPC call, whose fields are not compressed.
std::string Head(size_t stream, int flags = 0) {
  std::string block;
  for (const auto& [name, value] :
       std::initializer_list<std::pair<std::string, std::string>>{{":method", "POST"},
                                                                  {":scheme", "http"},
                                                                  {":authority", "a"},
                                                                  {":path", "/s/M"},
                                                                  {"content-type", "application/grpc"}}) {
    block.append(1, '\0')
        .append(BigEndian(name.size(), 1))
        .append(name)
        .append(BigEndian(value.size(), 1))
        .append(value);
  }
  return Frame(kHeaders, kEndHeaders | flags, stream, block);
}

// What a GOAWAY looks like that names `last_stream` and has no more to say.
std::string GoAway(size_t last_stream) {
  return Frame(kGoAway, 0, 0, BigEndian(last_stream, 4) + BigEndian(0, 4));
}

struct Listening final : Receiver {
  bool OnHead(int /*status*/, const Headers& /*headers*/, bool /*sized*/) override { return true; }
  void OnPiece(std::string_view piece) override { received += piece; }
  void OnDone(Result<Response> response) override { outcome = std::move(response); }

  std::string received;
  std::optional<Result<Response>> outcome;
};

class Http2Test : public testing::Test {
 protected:
  struct Held {
    Request request;
    Responder responder;
    bool is_abandoned = false;
  };

  void Start(ServerOptions options = {}) {
    server_ = *HttpServer::Listen(loop_, std::move(options), [this](Request request, Responder responder) {
      if (request.target == "/s/Echo") return responder.Send(GrpcAnswer(std::move(request.body)));
      Held& held = held_.emplace_back(std::move(request), std::move(responder));
      held.responder.OnAbandoned([&held] { held.is_abandoned = true; });
    });
    client_.emplace(loop_, Loopback(server_->port()));
  }
  Response Echoed(std::string_view message, const Headers& headers = {}) {
    Request request = GrpcRequest("/s/Echo", Framed(message));
    request.headers.Add(headers);
    const Result<Response> response = Fetch(loop_, *client_, std::move(request));
    return response.ok() ? *response : Response{.status = 0, .body = response.error().message};
  }
  std::shared_ptr<Listening> Hold(Carriage carriage = {.is_grpc = true}) {
    auto listening = std::make_shared<Listening>();
    request_.carriage = std::move(carriage);
    const size_t before = held_.size();
    call_ = client_->Send(ViewOf(request_), 60s, listening);
    Until([&] { return held_.size() > before; });
    return listening;
  }
  Response End(const Listening& listening) {
    Until([&] { return listening.outcome.has_value(); });
    return listening.outcome->ok() ? **listening.outcome : Response{.status = 0};
  }
  void Until(const std::function<bool()>& holds) { RunUntil(loop_, holds); }

  EventLoop loop_;
  std::deque<Held> held_;
  std::unique_ptr<HttpServer> server_;
  std::optional<HttpClient> client_;
  Request request_ = GrpcRequest("/s/Hold", Framed("first"));
  Call call_;
};

TEST_F(Http2Test, MessagesOfAnySizeShareOneConnectionAndLeaveNothingHeld) {
  Start();
  for (const size_t size : {0, 1, 16'379, 16'380, 65'536, 5'000'000}) {
    std::string message(size, 'x');
    for (size_t i = 0; i < size; i += 97) message[i] = static_cast<char>(i);
    EXPECT_TRUE(Echoed(message).body == Framed(message)) << size;
  }
  EXPECT_EQ(server_->connections(), 1);
  Until([&] { return server_->buffers()->used() == 0; });
}

TEST_F(Http2Test, AnAnswerThatIsNotGrpcsBecomesItsStatus) {
  Start();
  for (const auto& [status, code] : {std::pair(429, "8"), {404, "5"}, {422, "3"}, {503, "14"}, {500, "13"}}) {
    const auto listening = Hold();
    held_.back().responder.Send({.status = status, .body = R"({"error": "100% of ü\nand more"})"});
    const Response response = End(*listening);
    EXPECT_EQ(response.trailers.Get("grpc-status"), code);
    EXPECT_EQ(MessageIn(response.trailers), "100% of ü\nand more");
  }
}

TEST_F(Http2Test, AnErrorInTrailersAndACutAnswerAreErrors) {
  Start();
  const auto failed = Hold();
  const auto cut = Hold();
  for (Held& held : held_) {
    held.responder.StartStream(200, {{"content-type", kGrpcContentType}});
    held.responder.SendPiece(Framed("some"), nullptr);
  }
  held_[0].responder.EndStream(GrpcTrailers({.message = "no", .code = 500}));
  held_[1].responder = {};
  EXPECT_EQ(End(*failed).status, 500);
  EXPECT_EQ(End(*cut).status, 503);
  EXPECT_EQ(failed->received, Framed("some"));
}

TEST_F(Http2Test, ADeadlineOrACancellationAbandonsOnlyItsOwnCall) {
  Start();
  const auto patient = Hold();
  const auto hasty = Hold({.is_grpc = true, .deadline = loop_.Now() + 500ms});
  EXPECT_EQ(End(*hasty).trailers.Get("grpc-status"), "4");
  EXPECT_TRUE(held_[1].is_abandoned);
  Hold();
  call_.Cancel();
  Until([&] { return held_[2].is_abandoned; });
  EXPECT_FALSE(held_[0].is_abandoned);
  held_[0].responder.Send(GrpcAnswer(Framed("")));
  EXPECT_EQ(End(*patient).status, 200);
}

TEST_F(Http2Test, WhatIsPastALimitIsRefusedAndTheConnectionGoesOn) {
  Start({.max_head_bytes = 1000, .max_body_bytes = 100'000, .max_buffered_bytes = 150'000});
  EXPECT_THAT(MessageIn(Echoed(std::string(3'000'000, 'x')).trailers), HasSubstr("larger than 100000 bytes"));
  EXPECT_THAT(MessageIn(Echoed("", {{"long", std::string(2000, 'x')}}).trailers),
              HasSubstr("larger than 1000 bytes"));
  request_.body = Framed(std::string(90'000, 'x'));
  Hold();
  EXPECT_THAT(MessageIn(Echoed(std::string(90'000, 'x')).trailers), HasSubstr("too many bytes"));
  EXPECT_EQ(Echoed("small").status, 200);
  EXPECT_EQ(server_->connections(), 1);
}

TEST_F(Http2Test, ALengthThatIsOnlyClaimedIsRefusedAtOnceAndOneThatNeverComesInTime) {
  Start({.transfer_timeout = 50ms, .awaited = [](std::string_view) { return Awaited::kEnd; }});
  RawClient raw(loop_, server_->port());
  raw.Send(Preface() + Head(1) + Frame(kData, 0, 1, '\0' + BigEndian(1U << 31U, 4)) + Head(3));
  for (const size_t stream : {1, 3}) {
    const std::string reset = Frame(kReset, 0, stream, BigEndian(0, 4));
    EXPECT_THAT(raw.ReadUntil(reset), HasSubstr(reset));
  }
  EXPECT_TRUE(held_.empty());
}

TEST_F(Http2Test, CallsPastTheServersLimitGoOnAnotherConnection) {
  Start({.max_streams = 2});
  for (int i = 0; i < 5; ++i) Hold();
  EXPECT_EQ(server_->connections(), 3);
}

TEST_F(Http2Test, AClientThatBreaksTheLimitOnStreamsOrResetsIsSentAway) {
  Start({.max_streams = 2});
  RawClient greedy(loop_, server_->port());
  greedy.Send(Preface() + Head(1, kEndStream) + Head(3, kEndStream) + Head(5, kEndStream));
  greedy.ReadToEnd();
  EXPECT_LE(held_.size(), 2);

  std::string flood = Preface();
  for (size_t stream = 1; stream < 200'000; stream += 2)
    flood += Head(stream) + Frame(kReset, 0, stream, BigEndian(8, 4));
  RawClient resetting(loop_, server_->port());
  resetting.Send(flood);
  resetting.ReadToEnd();
  Until([&] { return server_->connections() == 0 && server_->buffers()->used() == 0; });
}

TEST_F(Http2Test, DrainingServesACallThatCrossedTheFirstGoAway) {
  Start();
  RawClient raw(loop_, server_->port());
  raw.Send(Preface() + Head(1, kEndStream));
  Until([&] { return held_.size() == 1; });
  bool is_drained = false;
  server_->Drain([&] { is_drained = true; });
  const std::string ping = Frame(kPing, 0, 0, std::string(8, '\0'));
  EXPECT_THAT(raw.ReadUntil(ping), HasSubstr(GoAway(INT32_MAX) + ping));
  raw.Send(Head(3, kEndStream) + Frame(kPing, kAck, 0, std::string(8, '\0')));
  EXPECT_THAT(raw.ReadUntil(GoAway(3)), HasSubstr(GoAway(3)));
  ASSERT_EQ(held_.size(), 2);
  EXPECT_FALSE(is_drained);
  for (Held& held : held_) held.responder.Send(GrpcAnswer(Framed("done")));
  Until([&] { return is_drained; });
}

TEST_F(Http2Test, NoCallFailsWhileConnectionsAreRetiredByAge) {
  Start({.max_connection_age = 2ms});
  const auto first = Hold();
  for (int i = 0; i < 200; ++i) ASSERT_EQ(Echoed("x").status, 200);
  while (server_->connections() == 1) ASSERT_EQ(Echoed("x").status, 200);
  held_[0].responder.Send(GrpcAnswer(Framed("")));
  EXPECT_EQ(End(*first).status, 200);
}

TEST_F(Http2Test, AnOpenRequestIsPassedOnOnlyAsFastAsItIsRead) {
  Start();
  size_t taken = 0;
  const auto rest = std::make_shared<Pipe>(loop_, [&](size_t bytes) { taken += bytes; });
  const auto listening = Hold({.is_grpc = true, .rest = rest});
  const std::string message = Framed(std::string(100'000, 'x'));
  for (int i = 0; i < 100; ++i) rest->Write(message, 1, i == 99);
  Until([&] { return server_->buffers()->used() > 1'000'000; });
  EXPECT_EQ(Echoed("others go on").status, 200);
  EXPECT_LT(server_->buffers()->used(), 1'100'000);

  Pipe& received = *held_[0].request.carriage.rest;
  size_t bytes = 0;
  Until([&] {
    const Pipe::Piece piece = received.Take();
    bytes += piece.bytes.size();
    return piece.is_last;
  });
  EXPECT_EQ(bytes, 100 * message.size());
  EXPECT_EQ(taken, bytes);
  EXPECT_EQ(received.TakeCount(), 100);
}

TEST_F(Http2Test, AStreamedAnswerWaitsForAClientThatHasPaused) {
  Start({.max_buffered_bytes = 8 << 20});
  const auto listening = Hold();
  call_.Pause();
  Responder& responder = held_[0].responder;
  responder.StartStream(200, {{"content-type", kGrpcContentType}});
  const std::string message = Framed(std::string(100'000, 'x'));
  size_t sent = 0;
  bool has_caught_up = false;
  Until([&] {
    sent += message.size();
    return !responder.SendPiece(message, [&] { has_caught_up = true; });
  });
  EXPECT_EQ(Echoed("others go on").status, 200);
  EXPECT_FALSE(has_caught_up);
  call_.Resume();
  Until([&] { return has_caught_up; });
  responder.EndStream(GrpcSuccess());
  EXPECT_EQ(End(*listening).status, 200);
  EXPECT_EQ(listening->received.size(), sent);
}

TEST_F(Http2Test, ACallThatNoServerGotIsToldFromOneThatMayHaveRun) {
  Start();
  const auto listening = Hold();
  server_.reset();
  End(*listening);
  EXPECT_EQ(listening->outcome->error().code, kBroken);
  EXPECT_EQ(Fetch(loop_, *client_, request_).error().code, kUnreachable);
}

TEST(GrpcTimeoutTest, ItIsNeverShortenedAndFitsEightDigits) {
  for (const Seconds timeout : {Seconds(1e-10), Seconds(0.123456789), Seconds(100), Seconds(1e9)}) {
    const std::string text = WriteGrpcTimeout(timeout);
    EXPECT_LE(text.size(), 9);
    EXPECT_GE(ReadGrpcTimeout(text), timeout * (1 - 1e-12));
    EXPECT_LE(ReadGrpcTimeout(text), (timeout * 1.00001) + 1ns);
  }
  for (const char* bad : {"", "S", "1", "-1S", "1.5S", "1s"}) EXPECT_FALSE(ReadGrpcTimeout(bad)) << bad;
}

}  // namespace
}  // namespace spillway::net
