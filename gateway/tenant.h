#pragma once

#include <prometheus/metric_family.h>

#include <deque>
#include <thread>

#include "gateway/gateway.h"
#include "gateway/watches.h"
#include "lib/api/seats.h"

namespace spillway::gateway {

// One service's seats in this process, kept up to date with the cluster. It has a port and buffers of its
// own, and a thread for each seat, so that its load takes nothing from other services in the process but a
// fair share of the processor. Any thread may call its methods.
class Tenant {
 public:
  // The first three arguments must outlive it.
  Tenant(kube::Client& client, const RunOptions& options, Watches& watches, std::string service, int port);
  ~Tenant();

  // Call once, before any other method.
  Result<> Start();
  // Call whenever the watches have news of the service.
  void RouteSoon();
  // Stops listening after `delay`, and calls `done` on one of its threads once every request has been
  // answered.
  void Drain(Seconds delay, std::function<void()> done);

  // Returns nothing if a thread is too busy to answer.
  [[nodiscard]] std::optional<Statistics> Report(int64_t since);
  // The metrics of all its seats together.
  [[nodiscard]] std::vector<prometheus::MetricFamily> Collect() const;
  [[nodiscard]] net::HttpServer::Entrance entrance() const { return seats_[0].gateway.entrance(); }
  [[nodiscard]] bool has_routed() const { return routed_seats_ == seats_.size(); }
  [[nodiscard]] int port() const { return port_; }

 private:
  struct Seat {
    Seat(const RunOptions& options, int number)
        : name(SeatName(options.pod, number)), gateway(loop, name, options.api_keys) {}

    std::string name;
    net::EventLoop loop;
    Gateway gateway;
    std::optional<net::Timer> drain;
    bool has_routed = false;
  };

  void Route();
  void Give(Seat& seat, Routing routing);
  bool AddUserPods(std::vector<Pod>& pods);

  kube::Client& client_;
  const RunOptions& options_;
  Watches& watches_;
  std::string service_;
  int port_;

  std::deque<Seat> seats_;  // The first listens, and follows the cluster for all.
  ServiceView view_;
  std::optional<net::Timer> keys_due_;
  kube::Cache<Json>::Pointer last_read_;
  std::atomic<bool> pending_ = false;
  std::atomic<size_t> routed_seats_ = 0;
  std::string user_selector_;
  // These come last, so that their threads stop before the other members are destroyed.
  std::optional<kube::Cache<Pod>> user_pods_;
  std::vector<std::jthread> threads_;
};

}  // namespace spillway::gateway
