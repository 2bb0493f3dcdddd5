// Tagged requests go through two gateways while servers delay, fail and lie, clients leave, and the plan and
// the leader change. With Open Inference, clients and servers speak REST or gRPC at random. The seed fixes
// each side's choices; the threads' timing still varies.

#include <random>

#include "lib/api/seats.h"
#include "tests/gateway/rig.h"

namespace spillway::gateway {
namespace {

constexpr int kRequests = 1500;

class Storm {
 public:
  // With `in_one_pod`, the gateways are two seats, which hand requests from thread to thread.
  Storm(int seed, bool in_one_pod)
      : random_(seed),
        protocol_(*std::array{&protocols::OpenInference(), &protocols::KServeV1(),
                              &protocols::OpenAi()}[seed % 3]) {
    for (int i = 0; i < 4; ++i) servers_.emplace_back(loop_).holds = true;
    std::vector<net::HttpServer::Entrance> seats;
    for (int i = 0; i < 2; ++i) {
      RunningGateway& gateway =
          gateways_.emplace_back(Plan(), net::ServerOptions(), "", in_one_pod ? SeatName("pod", i) : "");
      clients_.emplace_back(loop_, net::Loopback(gateway.port()));
      if (in_one_pod) seats.push_back(gateway.Do([](const Gateway& own) { return own.entrance(); }));
    }
    for (RunningGateway& gateway : gateways_) gateway.Do([&](Gateway& own) { own.SetSiblings(seats); });
  }

  void Run() {
    net::RunUntil(loop_, [this] {
      for (int arrivals = Below(8); arrivals > 0 && std::ssize(requests_) < kRequests; --arrivals) Arrive();
      if (OneIn(5)) Leave();
      if (OneIn(20)) Replan(Below(2));
      for (ModelServer& server : servers_) Work(server);
      return std::ssize(requests_) == kRequests && open_ == 0;
    });
    for (ModelServer& server : servers_) server.Release();
    net::RunUntil(loop_, [this] {
      return std::ranges::all_of(gateways_, [](RunningGateway& gateway) {
        const Metrics::Levels left = gateway.levels();
        return left.waiting == 0 && left.buffered_bytes == 0;
      });
    });
    for (const Sent& request : requests_) EXPECT_EQ(request.answers, request.left ? 0 : 1);
    EXPECT_GT(successes_, kRequests / 2);
    EXPECT_GT(shared_calls_, 0);
  }

 private:
  struct Sent {
    std::vector<int> tags;
    net::Call call;
    int answers = 0;
    bool left = false;
  };

  int Below(int bound) { return static_cast<int>(random_() % bound); }
  bool OneIn(int odds) { return Below(odds) == 0; }

  [[nodiscard]] bool MayUseGrpc() const { return &protocol_ == &protocols::OpenInference(); }

  Routing Plan() {
    Routing routing = OneGroup({}, protocol_);
    routing.routes.slo.latency = 40ms;
    Group& group = routing.routes.plan.groups[0];
    group.name = OneIn(2) ? "old" : "new";
    group.batch_size = 1 << Below(6);
    group.concurrency = 1 + Below(3);
    group.batches = {{.size = 32, .p50 = 3ms, .p99 = 9ms}};
    for (int i = Below(3); i < 3; ++i) routing.routes.replicas[group.name].push_back(servers_[i].address());
    if (OneIn(2)) AddEndpoint(routing, servers_[3]).batch_size = 1 + Below(4);
    group.port = 1;
    if (MayUseGrpc() && OneIn(2)) group.grpc_port = group.port;
    for (PlannedEndpoint& endpoint : routing.routes.plan.endpoints) {
      if (MayUseGrpc() && OneIn(2)) endpoint.url = "grpc://" + servers_[3].address();
    }
    routing.pass = "pass";
    return routing;
  }

  // The two may disagree on which of them leads, as they do for a moment in a cluster.
  void Replan(int which) {
    Routing routing = Plan();
    if (OneIn(2)) routing.candidates.emplace_back(gateways_[1 - which].AsPeer("pass")).seat = 1 - which;
    gateways_[which].Route(routing);
  }

  void Arrive() {
    Sent& sent = requests_.emplace_back();
    const int first_tag = 10 * static_cast<int>(requests_.size());
    for (int rows = 1 + Below(3); rows > 0; --rows) sent.tags.push_back(first_tag + rows);
    if (OneIn(40)) sent.tags[0] *= -1;
    net::Request request = Tagged(protocol_, sent.tags);
    if (OneIn(10)) request.headers.Add("Spillway-Priority", "bulk");
    if (OneIn(10)) request.headers.Add("Authorization", "another caller's");
    if (MayUseGrpc() && OneIn(2)) request = ByGrpc(request);
    ++open_;
    sent.call =
        clients_[Below(2)].Send(std::move(request), 60s, [this, &sent](const Result<net::Response>& answer) {
          --open_;
          ++sent.answers;
          Check(sent, answer);
        });
  }

  void Check(const Sent& sent, const Result<net::Response>& answer) {
    ASSERT_TRUE(answer.ok()) << answer.error().message;
    // The servers' errors quote the rows too.
    if (const std::vector<int> tags = TagsIn(*answer); answer->status == 200 || !tags.empty())
      EXPECT_EQ(tags, sent.tags);
    const bool is_bad = sent.tags[0] < 0;
    EXPECT_THAT(answer->status,
                is_bad ? testing::Matcher<int>(testing::Ne(200)) : testing::Not(testing::AnyOf(400, 422)));
    successes_ += answer->status == 200 ? 1 : 0;
  }

  void Leave() {
    if (requests_.empty()) return;
    Sent& sent = requests_[requests_.size() - 1 - Below(std::min(20, static_cast<int>(requests_.size())))];
    if (sent.answers > 0 || std::exchange(sent.left, true)) return;
    sent.call.Cancel();
    --open_;
  }

  void Work(ModelServer& server) {
    for (ModelServer::Held& call : std::exchange(server.held, {})) {
      if (OneIn(2)) {
        server.held.push_back(std::move(call));
      } else if (!OneIn(60)) {  // Otherwise its connection is cut.
        const bool is_grpc = call.request.carriage.is_grpc;
        const net::Response answer = Misbehave(Echo(is_grpc ? ByRest(call.request) : call.request));
        call.responder.Send(is_grpc ? GrpcAnswerTo(call.request, answer) : answer);
      }
    }
  }

  net::Response Misbehave(net::Response response) {
    std::vector<int> tags = TagsIn(response);
    const bool is_shared = !tags.empty() && std::abs(tags.front()) / 10 != std::abs(tags.back()) / 10;
    shared_calls_ += is_shared ? 1 : 0;
    if (is_shared && OneIn(15)) {
      tags.erase(tags.begin());
      return Echo(Tagged(protocol_, tags));
    }
    if (OneIn(30)) response.status = std::array{429, 500, 503}[Below(3)];
    return response;
  }

  std::mt19937 random_;
  const protocols::Protocol& protocol_;
  net::EventLoop loop_;
  std::deque<ModelServer> servers_;  // Three replicas and a function.
  std::deque<RunningGateway> gateways_;
  std::deque<net::HttpClient> clients_;
  std::deque<Sent> requests_;
  int open_ = 0;
  int successes_ = 0;
  int shared_calls_ = 0;
};

// --gtest_shuffle, with --gtest_repeat or --gtest_random_seed, picks other seeds.
TEST(PropertyTest, EachRequestIsAnsweredOnceWithItsOwnRows) {
  const int first = GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() * 3 : 0;
  for (int seed = first; seed < first + 3; ++seed) {
    SCOPED_TRACE(std::format("seed {}", seed));
    for (const bool in_one_pod : {false, true}) Storm(seed, in_one_pod).Run();
  }
}

}  // namespace
}  // namespace spillway::gateway
