#include <gmock/gmock.h>

#include <deque>

#include "lib/net/compression.h"
#include "lib/net/http_server.h"
#include "lib/net/socket.h"
#include "tests/net/loopback.h"

namespace spillway::net {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

// A server that echoes each request, but for those to /hold, which the test answers.
class HttpTest : public testing::Test {
 protected:
  int Listen(ServerOptions options = {}) {
    server_ = *HttpServer::Listen(loop_, std::move(options), [this](Request request, Responder responder) {
      if (request.target == "/hold") {
        held_.push_back(std::move(responder));
        return;
      }
      request.headers.Add("Target", request.target);
      responder.Send({.headers = request.headers, .body = std::move(request.body)});
    });
    return server_->port();
  }

  Responder& Held() {
    RunUntil(loop_, [&] { return !held_.empty(); });
    return held_.at(0);
  }

  EventLoop loop_;
  std::unique_ptr<HttpServer> server_;
  std::deque<Responder> held_;
};

TEST_F(HttpTest, CarriesBodiesOfEverySizeOverOneConnection) {
  HttpClient client(loop_, Loopback(Listen()));
  for (const size_t size : {0, 1, 1900, 2048, 4097, 600'000, 10'000'000, 5}) {
    std::string body(size, 'x');
    for (size_t i = 0; i < size; i += 7) body[i] = static_cast<char>(i);
    const auto response = Fetch(loop_, client, {.target = "/", .body = body});
    ASSERT_TRUE(response.ok()) << response.error().message;
    EXPECT_TRUE(response->body == body) << size;
    EXPECT_EQ(server_->connections(), 1);
  }
  RunUntil(loop_, [&] { return server_->buffers()->used() == 0; });
}

TEST_F(HttpTest, ListensOnEachOfItsAddressesAndNoOther) {
  const int port = Listen({.addresses = {"127.0.0.1", "127.0.0.2"}});
  for (const std::string_view host : {"127.0.0.1", "127.0.0.2", "127.0.0.3"}) {
    HttpClient client(loop_, {.host = std::string(host), .port = port});
    EXPECT_EQ(Fetch(loop_, client, {.target = "/"}).ok(), host != "127.0.0.3") << host;
  }
}

TEST_F(HttpTest, PutsTheUrlsPathAndQueryAroundTheTarget) {
  HttpClient client(loop_, *ParseUrl(std::format("http://localhost:{}/base/?key=1", Listen())));
  EXPECT_EQ(Fetch(loop_, client, {.target = "/a?b=2"})->headers.Get("target"), "/base/a?b=2&key=1");
}

TEST_F(HttpTest, ReadsChunkedAndPipelinedRequestsAndDropsHopByHopFields) {
  RawClient client(loop_, Listen());
  client.Send(
      "POST /1 HTTP/1.1\r\nTransfer-Encoding: chunked\r\nConnection: X-Hop\r\nx-hop: 1\r\nTE: trailers\r\n"
      "traceparent: 00-1\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n"
      "POST /2 HTTP/1.0\r\nContent-Length: 2\r\n\r\nde");
  EXPECT_EQ(client.ReadToEnd(),
            "HTTP/1.1 200 OK\r\ntraceparent: 00-1\r\nTarget: /1\r\nContent-Length: 3\r\n\r\nabc"
            "HTTP/1.1 200 OK\r\nTarget: /2\r\nConnection: close\r\nContent-Length: 2\r\n\r\nde");
}

TEST_F(HttpTest, InvitesTheBodyOnlyIfItWouldBeAccepted) {
  const int port = Listen({.max_body_bytes = 10});
  RawClient fits(loop_, port);
  fits.Send("POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n");
  EXPECT_EQ(fits.ReadUntil("\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
  fits.Send("hi");
  EXPECT_THAT(fits.ReadUntil("hi"), HasSubstr("200 OK"));

  RawClient too_large(loop_, port);
  too_large.Send("POST / HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 11\r\n\r\n");
  EXPECT_THAT(too_large.ReadToEnd(), StartsWith("HTTP/1.1 413"));
}

TEST_F(HttpTest, RefusesWhatBreaksALimit) {
  const int port = Listen({.max_body_bytes = 1000, .transfer_timeout = 300ms});
  const struct {
    std::string request;
    std::string_view status;
  } cases[] = {
      {"POST / HTTP/1.1\r\nContent-Length: 5000000\r\n\r\n" + std::string(5'000'000, 'x'), "413"},
      {"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n800\r\n" + std::string(2048, 'x'), "413"},
      {"GET / HTTP/1.1\r\nA: " + std::string(40'000, 'x') + "\r\n\r\n", "431"},
      {"POST / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", "400"},
      {"POST / HTTP/1.1\r\nTransfer-Encoding: gzip\r\n\r\n", "400"},
      {"\x16\x03\x01 hello\r\n\r\n", "400"},
      {"POST / HTTP/1.1\r\nContent-Le", "408"},
      {"POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf", "408"},
  };
  for (const auto& c : cases) {
    RawClient client(loop_, port);
    client.Send(c.request);
    EXPECT_EQ(client.ReadToEnd().substr(9, 3), c.status) << c.request.substr(0, 60);
  }
}

TEST_F(HttpTest, RefusesPastTheLimitsOnConnectionsAndBufferedBytes) {
  const int port = Listen({.max_buffered_bytes = 1000, .max_connections = 2});
  HttpClient client(loop_, Loopback(port));
  client.Send({.target = "/hold", .body = std::string(600, 'x')}, 60s, [](const auto&) {});
  Held();
  EXPECT_THAT(Fetch(loop_, client, {.target = "/", .body = std::string(600, 'x')})->body, HasSubstr("bytes"));
  RunUntil(loop_, [&] { return server_->connections() == 1; });
  const RawClient second(loop_, port);
  EXPECT_THAT(RawClient(loop_, port).ReadToEnd(), StartsWith("HTTP/1.1 429"));
}

TEST_F(HttpTest, TellsTheHandlerWhenTheClientLeaves) {
  HttpClient client(loop_, Loopback(Listen()));
  const Call call = client.Send({.target = "/hold"}, 60s, [](const auto&) { ADD_FAILURE(); });
  bool abandoned = false;
  Held().OnAbandoned([&] { abandoned = true; });
  call.Cancel();
  RunUntil(loop_, [&] { return abandoned; });
}

TEST_F(HttpTest, SaysHowACallFailed) {
  HttpClient client(loop_, Loopback(Listen()));
  EXPECT_EQ(Fetch(loop_, client, {.target = "/hold"}, 200ms).error().code, kTimedOut);
  server_.reset();
  EXPECT_EQ(Fetch(loop_, client, {.target = "/"}).error().code, kUnreachable);
}

TEST_F(HttpTest, SendsAgainWhenAKeptConnectionTurnsOutToBeClosed) {
  const int port = Listen();
  HttpClient client(loop_, Loopback(port));
  ASSERT_TRUE(Fetch(loop_, client, {.target = "/"}).ok());
  server_.reset();  // The loop does not run, so the client has not seen this.
  Listen({.port = port});
  const auto response = Fetch(loop_, client, {.target = "/", .body = "again"});
  ASSERT_TRUE(response.ok()) << response.error().message;
  EXPECT_EQ(response->body, "again");
}

TEST_F(HttpTest, AServerThatGoesAwayWithARequestWasNotUnreachable) {
  HttpClient client(loop_, Loopback(Listen()));
  ASSERT_TRUE(Fetch(loop_, client, {.target = "/"}).ok());
  server_.reset();
  EXPECT_EQ(Fetch(loop_, client, {.target = "/"}).error().code, kBroken);
  EXPECT_EQ(Fetch(loop_, client, {.target = "/"}).error().code, kUnreachable);
}

struct Pieces : Receiver {
  bool OnHead(int /*status*/, const Headers& /*headers*/, bool sized) override { return !sized; }
  void OnPiece(std::string_view piece) override { text += piece; }
  void OnDone(Result<Response> response) override { outcome = response.ok() ? "complete" : "cut"; }
  std::string text;
  std::string outcome;
};

TEST_F(HttpTest, StreamsPiecesAsTheyComeAndShowsACutStream) {
  HttpClient client(loop_, Loopback(Listen()));
  for (const std::string_view ending : {"complete", "cut"}) {
    const auto pieces = std::make_shared<Pieces>();
    client.Send({.method = "GET", .target = "/hold"}, 60s, pieces);
    Held().StartStream(200, {});
    Held().SendPiece("one", nullptr);
    RunUntil(loop_, [&] { return pieces->text == "one"; });
    if (ending == "complete") Held().EndStream();
    held_.clear();
    RunUntil(loop_, [&] { return !pieces->outcome.empty(); });
    EXPECT_EQ(pieces->outcome, ending);
  }
}

TEST_F(HttpTest, APausedReaderHoldsBackTheWriter) {
  HttpClient client(loop_, Loopback(Listen()));
  const auto pieces = std::make_shared<Pieces>();
  const Call call = client.Send({.method = "GET", .target = "/hold"}, 60s, pieces);
  Held().StartStream(200, {});
  call.Pause();
  bool caught_up = false;
  const std::string piece(100'000, 'x');
  size_t sent = piece.size();
  while (Held().SendPiece(piece, [&] { caught_up = true; })) sent += piece.size();
  call.Resume();
  RunUntil(loop_, [&] { return caught_up && pieces->text.size() == sent; });
}

TEST_F(HttpTest, DrainingAnswersWhatItHasAccepted) {
  const int port = Listen();
  RawClient busy(loop_, port);
  busy.Send("GET /hold HTTP/1.1\r\n\r\n");
  Held();
  auto waiting = std::make_unique<RawClient>(loop_, port);
  bool drained = false;
  server_->Drain([&] { drained = true; });

  waiting->Send("GET / HTTP/1.1\r\n\r\n");
  EXPECT_THAT(waiting->ReadToEnd(), HasSubstr("Connection: close"));
  waiting.reset();
  EXPECT_FALSE(drained);
  Held().Send({.body = "late"});
  EXPECT_THAT(busy.ReadToEnd(), EndsWith("late"));
  RunUntil(loop_, [&] { return drained; });
}

TEST(HeadersTest, KeepsAValueOnItsOwnLine) {
  Headers headers{{"A", "1\r\nInjected: 2"}, {"b", ""}, {"a", "3"}};
  EXPECT_EQ(headers.Find("Injected"), std::nullopt);
  EXPECT_EQ(headers.Find("B"), "");
  headers.Set("A", "4");
  EXPECT_EQ(headers.text(), "b: \r\nA: 4\r\n");
}

TEST(UrlTest, ReadsOnlyHttpUrls) {
  EXPECT_EQ(*ParseUrl("https://[::1]/a/"), (Url{.tls = true, .host = "::1", .port = 443, .path = "/a"}));
  EXPECT_EQ(ParseUrl("http://[::1]:81")->Authority(), "[::1]:81");
  for (const auto* bad : {"host:80", "ftp://host", "http://", "http://host:99999", "http://a b"}) {
    EXPECT_FALSE(ParseUrl(bad).ok()) << bad;
  }
  EXPECT_THAT(ParseUrl("http://me:secret@host").error().message, Not(HasSubstr("secret")));
}

TEST(CompressionTest, InflatesUpToALimit) {
  const std::string bytes(100'000, 'x');
  const std::string compressed = Gzip(bytes);
  EXPECT_EQ(*Inflate(compressed, bytes.size()), bytes);
  EXPECT_EQ(*Inflate(Gzip("a") + Gzip("b"), 2), "ab");
  EXPECT_EQ(Inflate(compressed, bytes.size() - 1).error().code, 413);
  EXPECT_EQ(Inflate(compressed.substr(0, 50), bytes.size()).error().code, 400);
  EXPECT_EQ(Inflate("", 10).error().code, 400);
}

// The server's last bytes and its hang-up are both there by the time that the client first looks.
TEST(HttpClientTest, SeesTheEndOfAConnectionThatComesWithItsLastBytes) {
  struct Curt final : Socket::Owner {
    void OnRead(size_t /*bytes*/) override {
      std::string_view answer = "HTTP/1.0 200 OK\r\n\r\nall of it";
      std::string_view nothing;
      socket->WriteNow(answer, nothing);
      socket->Close();
    }
    void OnWritten(bool /*ok*/) override {}

    std::unique_ptr<Socket> socket;
    std::array<char, 1000> request{};
  };
  EventLoop loop;
  const auto listener = *Listener::Open(loop, "127.0.0.1", 0, [&](const std::shared_ptr<Accepted>& accepted) {
    const auto server = std::make_shared<Curt>();
    (server->socket = accepted->TakeFor(loop))->Read(server->request, server);
  });
  HttpClient client(loop, Loopback(listener->port()));
  const Result<Response> response = Fetch(loop, client, {.target = "/"}, 20s);
  ASSERT_TRUE(response.ok()) << response.error().message;
  EXPECT_EQ(response->body, "all of it");
}

}  // namespace
}  // namespace spillway::net
