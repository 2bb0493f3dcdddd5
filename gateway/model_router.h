#pragma once

#include <map>
#include <unordered_map>

#include "gateway/health.h"
#include "lib/api/inference_service.h"
#include "lib/net/http_server.h"

namespace spillway::gateway {

// The one address of a shared gateway. It hands each request over to the thread of the service whose model it
// names, where keys are checked and requests queue as if they had come to that service's own address. A
// request counts against that service's limit as soon as it has been read. It belongs to its loop's thread.
class ModelRouter {
 public:
  explicit ModelRouter(net::EventLoop& loop) : loop_(loop) {}
  ~ModelRouter() { server_.reset(); }

  // Call once, before any other method.
  Result<> Listen(net::ServerOptions options);
  // Routes the models of `service` to `entrance`, in place of any that it had.
  void Add(const InferenceService& service, net::HttpServer::Entrance entrance);
  void Remove(const std::string& service);
  // Stops listening, and calls `done` when every request that was accepted has been answered.
  void Drain(std::function<void()> done);

  [[nodiscard]] int port() const { return server_->port(); }

 private:
  struct Target {
    std::vector<std::string> models;  // Its model's name, and its adapters'.
    const protocols::Protocol* protocol = nullptr;
    bool is_listed = false;  // Whether anyone may learn of it.
    size_t max_body_bytes = 0;
    std::shared_ptr<net::Buffers> buffers = std::make_shared<net::Buffers>();
    net::HttpServer::Entrance entrance;
  };

  void Accept(net::Request request, net::Responder responder);
  [[nodiscard]] std::optional<net::Response> OwnAnswer(const net::Request& request) const;
  [[nodiscard]] std::string ModelIn(const net::Request& request) const;
  [[nodiscard]] Result<Target*> TargetOf(const net::Request& request);
  void Index();

  net::EventLoop& loop_;
  std::map<std::string, Target> targets_;                     // By service.
  std::unordered_multimap<std::string, std::string> owners_;  // Services, by model.
  HealthWatchers health_watchers_;
  std::unique_ptr<net::HttpServer> server_;
};

}  // namespace spillway::gateway
