#pragma once

#include <thread>

#include "gateway/gateway.h"
#include "gateway/watches.h"

namespace spillway::gateway {

// One service's Gateway, kept up to date with the cluster. It has a port, buffers and a thread of its own, so
// that its load takes nothing from other services in the process but a fair share of the processor. Any
// thread may call its methods.
class Tenant {
 public:
  // The first three arguments must outlive it.
  Tenant(kube::Client& client, const RunOptions& options, Watches& watches, std::string service, int port);
  ~Tenant();

  // Call once, before any other method.
  Result<> Start();
  // Call whenever the watches have news of the service.
  void RouteSoon();
  // Stops listening after `delay`, and calls `done` on its own thread once every request has been answered.
  void Drain(Seconds delay, std::function<void()> done);

  // Returns nothing if the thread is too busy to answer.
  [[nodiscard]] std::optional<Statistics> Report(int64_t since);
  [[nodiscard]] const Metrics& metrics() const { return gateway_.metrics(); }
  [[nodiscard]] net::HttpServer::Entrance entrance() const { return gateway_.entrance(); }
  [[nodiscard]] bool has_routed() const { return has_routed_; }
  [[nodiscard]] int port() const { return port_; }

 private:
  void Route();
  bool AddUserPods(std::vector<Pod>& pods);

  kube::Client& client_;
  const RunOptions& options_;
  Watches& watches_;
  std::string service_;
  int port_;

  net::EventLoop loop_;
  Gateway gateway_{loop_, options_.pod, options_.api_keys};
  std::optional<net::Timer> drain_;
  ServiceView view_;
  kube::Cache<Json>::Pointer last_read_;
  std::atomic<bool> pending_ = false;
  std::atomic<bool> has_routed_ = false;
  std::string user_selector_;
  // These come last, so that their threads stop before the other members are destroyed.
  std::optional<kube::Cache<Pod>> user_pods_;
  std::jthread thread_;
};

}  // namespace spillway::gateway
