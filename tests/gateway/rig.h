#pragma once

#include <gmock/gmock.h>

#include <deque>
#include <future>
#include <thread>

#include "gateway/gateway.h"
#include "lib/net/grpc.h"
#include "lib/protocols/grpc/methods.h"
#include "tests/net/loopback.h"

// Real gateways, each on a thread of its own, between clients and model servers that run on the test's.

namespace spillway::gateway {

class RunningGateway {
 public:
  explicit RunningGateway(Routing routing, net::ServerOptions options = {},
                          const std::filesystem::path& api_keys = {}, const std::string& pod = "");
  ~RunningGateway();  // Cuts its connections, as a crash would.

  // Runs `task` on the gateway's thread, and returns its result.
  template <typename Task>
  auto Do(Task task) {
    const auto packaged =
        std::make_shared<std::packaged_task<decltype(task(gateway_))(Gateway&)>>(std::move(task));
    auto result = packaged->get_future();
    loop_.Post([this, packaged] { (*packaged)(gateway_); });
    return result.get();
  }

  void Route(Routing routing);
  void Drain();
  // Stops its thread from doing anything until the returned promise is destroyed.
  [[nodiscard]] std::promise<void> Freeze();

  [[nodiscard]] bool drained() const { return drained_; }
  [[nodiscard]] Metrics::Levels levels();
  // The sum of a counter's series that have `label_value` as one of their labels' values, if one is given.
  [[nodiscard]] double Count(std::string_view name, std::string_view label_value) const;
  [[nodiscard]] int port() const { return port_; }
  [[nodiscard]] Peer AsPeer(std::string pass) const;

 private:
  std::string pod_;
  net::EventLoop loop_;
  Gateway gateway_;
  int port_ = 0;
  std::atomic<bool> drained_ = false;
  std::thread thread_;
};

// What a model that returns each row as it came would answer, in any protocol and by gRPC. A negative row is
// a 422.
net::Response Echo(const net::Request& request);

// A request for the model "m" with one row for each tag, and the tags in an answer to one.
net::Request Tagged(const protocols::Protocol& protocol, const std::vector<int>& tags);
std::vector<int> TagsIn(const net::Response& response);

// An Open Inference request over REST as a gRPC client would send it, and a gRPC one as REST has it.
net::Request ByGrpc(const net::Request& request);
net::Request ByRest(const net::Request& request);
// `response`, which is REST's, as the answer to a gRPC `request`.
net::Response GrpcAnswerTo(const net::Request& request, const net::Response& response);

inline net::Request Row(int tag, const net::Headers& headers = {}) {
  net::Request request = Tagged(protocols::OpenInference(), {tag});
  request.headers = headers;
  return request;
}

inline std::vector<int> RowsOfEach(const std::vector<net::Request>& calls) {
  std::vector<int> rows;
  rows.reserve(calls.size());
  for (const net::Request& call : calls) {
    rows.push_back(
        At(Json::parse(call.carriage.is_grpc ? ByRest(call).body : call.body), "/inputs/0/shape/0"));
  }
  return rows;
}

inline auto HasTag(int tag) {
  return testing::AllOf(testing::Field(&net::Response::status, 200),
                        testing::ResultOf(TagsIn, testing::ElementsAre(tag)));
}
inline auto HasStatus(int status) { return testing::Field(&net::Response::status, status); }

class ModelServer {
 public:
  struct Held {
    net::Request request;
    net::Responder responder;
  };

  explicit ModelServer(net::EventLoop& loop, int port = 0);

  // Answers the calls that are held, and later ones at once.
  void Release();
  [[nodiscard]] int port() const { return server_->port(); }
  [[nodiscard]] net::HttpServer::Entrance entrance() const { return server_->entrance(); }
  [[nodiscard]] std::string address() const { return std::format("127.0.0.1:{}", port()); }

  std::function<net::Response(const net::Request&)> model = Echo;
  bool holds = false;
  std::deque<Held> held;
  std::vector<net::Request> seen;

 private:
  std::unique_ptr<net::HttpServer> server_;
};

// The service "m", with an objective that no test can miss, on the group "fp32" of one-slot replicas.
Routing OneGroup(std::vector<std::string> addresses,
                 const protocols::Protocol& protocol = protocols::OpenInference());
// Adds an endpoint of the variant "int8", whose server calls the model "small".
PlannedEndpoint& AddEndpoint(Routing& routing, const ModelServer& function);

// An answer that is yet to come.
struct Pending {
  std::shared_ptr<std::optional<Result<net::Response>>> outcome;
  net::Call call;
};

class GatewayTest : public testing::Test {
 protected:
  RunningGateway& Start(Routing routing, net::ServerOptions options = {},
                        const std::filesystem::path& api_keys = {});
  Pending Send(net::Request request);
  // A call that failed has status 0.
  net::Response Await(const Pending& pending);
  net::Response Fetch(net::Request request) { return Await(Send(std::move(request))); }
  void Until(const std::function<bool()>& holds) { net::RunUntil(loop_, holds); }

  // Makes `requests` wait together, in order, behind one that holds the replica's only slot.
  std::vector<Pending> Queue(const std::vector<net::Request>& requests);
  // Their answers. The replica has then seen only the calls made for them.
  std::vector<net::Response> Together(const std::vector<net::Request>& requests);

  net::EventLoop loop_;
  bool blocks_by_grpc_ = false;  // For Queue, if the replica speaks nothing else.
  ModelServer replica_{loop_};
  std::unique_ptr<RunningGateway> gateway_;
  std::unique_ptr<net::HttpClient> client_;
};

}  // namespace spillway::gateway
