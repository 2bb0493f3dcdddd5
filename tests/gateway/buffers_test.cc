// No caller can starve the others of memory or of replicas.

#include "tests/gateway/rig.h"

namespace spillway::gateway {
namespace {

constexpr size_t kMiB = size_t{1} << 20;

class BuffersTest : public GatewayTest {
 protected:
  BuffersTest() {
    routing_.settings.max_buffered_bytes = 128 * kMiB;
    replica_.model = [](const net::Request& request) {
      return request.target == "/large" ? net::Response{.body = std::string(20 * kMiB, 'x')} : Echo(request);
    };
  }

  // A client that sends `bytes`, and reads nothing until it is told to.
  net::RawClient& Connect(std::string_view bytes) {
    clients_.emplace_back(loop_, gateway_->port()).Send(bytes);
    return clients_.back();
  }
  void StreamToAnIdleClient(size_t mebibytes) {
    replica_.holds = true;
    Connect("POST /speak HTTP/1.1\r\n\r\n");
    Until([&] { return replica_.held.size() == 1; });
    net::Responder server = std::move(replica_.held[0].responder);
    replica_.held.clear();
    replica_.holds = false;
    server.StartStream(200, {{"Content-Type", "audio/wav"}});
    server.SendPiece(std::string(mebibytes * kMiB, 'x'), [] {});
    server.EndStream();
  }

  Routing routing_ = OneGroup({replica_.address()});
  std::deque<net::RawClient> clients_;
};

TEST_F(BuffersTest, UnreadAnswersStayWithinTheLimitAndGiveWayToOthers) {
  Start(routing_);
  for (int i = 0; i < 12; ++i) Connect("POST /large HTTP/1.1\r\n\r\n");
  size_t most = 0;
  Until([&] {
    most = std::max(most, gateway_->levels().buffered_bytes);
    return gateway_->Count("spillway_answers_total", "") == 12;
  });
  EXPECT_LE(most, 128 * kMiB);
  EXPECT_EQ(gateway_->Count("spillway_objective_misses_total", ""),
            gateway_->Count("spillway_answers_total", "503"));
  EXPECT_THAT(Fetch(Row(1)), HasTag(1));

  // Once they have stalled, even an answer as large as theirs finds room.
  Until([&] { return Fetch({.target = "/large"}).status == 200; });
}

TEST_F(BuffersTest, UnfinishedUploadsGiveWayToSmallerRequests) {
  Start(routing_);
  for (int i = 0; i < 2; ++i) {
    Connect(std::format("POST / HTTP/1.1\r\nContent-Length: {}\r\n\r\n{}", 60 * kMiB - 4096,
                        std::string(59 * kMiB, 'x')));
  }
  Until([&] { return gateway_->levels().buffered_bytes >= 118 * kMiB; });
  EXPECT_THAT(Fetch({.target = "/other", .body = std::string(5 * kMiB, ' ')}), HasStatus(422));
  EXPECT_EQ(gateway_->Count("spillway_refusals_total", "no_room"), 1);
  EXPECT_EQ(gateway_->Count("spillway_objective_misses_total", ""), 2);  // That, and the server's 422.
}

TEST_F(BuffersTest, ASlowListenerKeepsNoReplicaAndGetsAllOfItsStream) {
  Start(routing_);
  StreamToAnIdleClient(8);
  EXPECT_THAT(Fetch(Row(1)), HasTag(1));
  EXPECT_EQ(std::ranges::count(clients_[0].ReadUntil("\r\n0\r\n\r\n"), 'x'), 8 * kMiB);
}

TEST_F(BuffersTest, AListenerThatIsTooFarBehindIsCutOnlyOnceOthersAreLate) {
  routing_.routes.slo.latency = 1s;
  Start(routing_);
  StreamToAnIdleClient(40);
  Until([&] { return gateway_->levels().buffered_bytes > 16 * kMiB; });
  EXPECT_EQ(std::ranges::count(clients_[0].ReadUntil("\r\n0\r\n\r\n"), 'x'), 40 * kMiB);

  StreamToAnIdleClient(40);
  EXPECT_THAT(Fetch(Row(1)), HasTag(1));
  EXPECT_LT(clients_[1].ReadToEnd().size(), 30 * kMiB);
}

TEST_F(BuffersTest, AnIdleConnectionGivesWayAtTheLimitOfConnections) {
  Start(routing_, {.max_connections = 2});
  Connect("");
  Connect("");
  Until([&] { return gateway_->levels().connections == 2; });
  const TimePoint stale = loop_.Now() + 3100ms;
  Until([&] { return loop_.Now() > stale; });
  EXPECT_THAT(Fetch(Row(1)), HasTag(1));
  EXPECT_EQ(clients_[0].ReadToEnd(), "");
}

}  // namespace
}  // namespace spillway::gateway
