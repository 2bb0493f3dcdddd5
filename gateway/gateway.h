#pragma once

#include <memory>
#include <unordered_map>

#include "gateway/account_exchange.h"
#include "gateway/api_keys.h"
#include "gateway/call_watch.h"
#include "gateway/checks.h"
#include "gateway/core_gauge.h"
#include "gateway/division.h"
#include "gateway/health.h"
#include "gateway/limit_probe.h"
#include "gateway/node_shares.h"
#include "gateway/open_call.h"
#include "gateway/work_estimator.h"
#include "lib/net/http_server.h"

namespace spillway::gateway {

// One seat of one service: it reads requests, lets the dispatcher decide, and makes the calls. It knows
// nothing of Kubernetes. It belongs to its loop's thread, and that loop must not run again once it is
// destroyed.
class Gateway final : private Dispatcher::Sink {
 public:
  // `api_keys` is the folder where that Secret is mounted, if the service has one. A shared gateway has a
  // folder in it for each Secret.
  Gateway(net::EventLoop& loop, std::string seat, std::filesystem::path api_keys);
  ~Gateway() override;

  // Call once. Requests get 503 until there is a routing.
  Result<> Listen(net::ServerOptions options);
  void SetRouting(Routing routing);
  // See Division::SetSiblings.
  void SetSiblings(std::vector<net::HttpServer::Entrance> siblings) {
    division_.SetSiblings(std::move(siblings));
  }
  // Sets a callback for signs that the routing may be out of date: a call fails, or requests wait
  // with no back end.
  void OnTrouble(std::function<void()> callback) { on_trouble_ = std::move(callback); }
  // Stops listening, and calls `done` when every request that was accepted has been answered.
  void Drain(std::function<void()> done);

  [[nodiscard]] Statistics Report(int64_t since);
  [[nodiscard]] const Metrics& metrics() const { return *metrics_; }
  [[nodiscard]] Metrics::Levels levels() const;
  [[nodiscard]] int port() const { return server_->port(); }
  [[nodiscard]] net::HttpServer::Entrance entrance() const { return server_->entrance(); }

 private:
  void Accept(net::Request request, net::Responder responder);
  void Forward(const Peer& peer, const std::shared_ptr<Exchange>& exchange);
  void FollowDivision();

  void AnswerPeer(const net::Request& request, net::Responder& responder);
  [[nodiscard]] Result<> CheckKey(Exchange& exchange) const;
  void Serve(const std::shared_ptr<Exchange>& exchange);
  void Submit(Exchange& exchange);
  bool AsksAReplica(const std::shared_ptr<Exchange>& exchange);
  [[nodiscard]] bool HasBackEnd() const;
  [[nodiscard]] bool IsReady() const;
  void AnswerHealth(Exchange& exchange);
  void AnswerWithoutReplica(Exchange& exchange);
  void Abandon(RequestId id);

  void Send(const Call& call) override;
  void Finish(RequestId id, Verdict verdict) override;
  void Complete(CallId call, const BackendCall::Report& report);
  void CountTokens(const Destination& destination, const std::string& key, const TokenCounts& tokens,
                   double price);
  std::shared_ptr<BackendCall> MakeCall(BackendCall::Order order, BackendCall::Done done);
  void Route();
  void RouteSoon();
  void ReloadKeys();
  [[nodiscard]] std::string_view WhyAlone(const Exchange& exchange, const Backend& backend) const;

  void PassOnReply(Exchange& exchange);
  void Refuse(Exchange& exchange, const Error& error, std::string_view reason);
  void Wake();
  void CountRefusal(int status, std::string_view reason);
  void DoChores();
  void MeterEngines(const Statistics& recent);

  net::EventLoop& loop_;
  std::string seat_;
  std::unique_ptr<Metrics> metrics_ = Metrics::Make();
  Routing routing_;
  Routes share_;  // The part of `routing_` that is this seat's.
  bool has_routing_ = false;
  TimePoint forwarded_until_;  // The last moment at which it did not dispatch.
  bool draining_ = false;
  bool reroutes_soon_ = false;
  std::function<void()> on_trouble_ = [] {};

  Destinations destinations_;
  Dispatcher dispatcher_;
  CallWatch calls_{loop_, dispatcher_};
  OpenCalls open_calls_;
  HealthWatchers health_watchers_;
  Checks checks_;
  LimitProbe limit_probe_{[this] { RouteSoon(); }};
  WorkEstimator estimator_;
  NodeShares node_shares_{*metrics_};
  ApiKeys api_keys_;
  AccountExchange accounts_;
  Division division_;

  CoreGauge core_;
  net::Timer next_route_;
  net::Timer wake_;
  net::Timer next_chores_;
  std::unique_ptr<net::HttpServer> server_;
  // Shared with the server, because calls still use the buffers while the server is being destroyed.
  std::shared_ptr<net::Buffers> buffers_;

  std::unordered_map<RequestId, std::shared_ptr<Exchange>> exchanges_;  // The requests not yet answered.
  RequestId last_id_ = 0;
  TimePoint last_warning_;
  int64_t cost_counted_until_ = 0;
};

}  // namespace spillway::gateway
