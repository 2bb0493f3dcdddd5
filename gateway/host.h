#pragma once

#include <prometheus/collectable.h>

#include "gateway/model_router.h"
#include "gateway/tenant.h"

namespace spillway::gateway {

// The tenants of a gateway's process: one service, or all that share this gateway, which come and go as their
// statuses say. Start and Drain are for the loop's thread, and the other methods for any.
class Host final : public prometheus::Collectable {
 public:
  Host(kube::Client& client, const RunOptions& options, net::EventLoop& loop);
  ~Host() override;

  Result<> Start();
  // Stops listening, and calls `done` when every request that was accepted has been answered.
  void Drain(std::function<void()> done);

  [[nodiscard]] bool IsReady() const;
  // Null if the service is not served here. A gateway of one service needs no name.
  [[nodiscard]] std::shared_ptr<Tenant> Find(const std::string& service) const;
  // Restarts the watches if they have not shown that `pod` is stopping. It is still answering then, so no
  // call has to fail before the gateway finds out.
  void ExpectStopping(const std::string& pod);
  // The tenants' metrics. Those of a shared gateway have the label `service`.
  [[nodiscard]] std::vector<prometheus::MetricFamily> Collect() const override;

 private:
  using Tenants = std::map<std::string, std::shared_ptr<Tenant>>;  // By service.

  [[nodiscard]] Tenants tenants() const;
  void Follow(const std::string& service);
  void FollowShared(const std::string& service);
  Result<> Admit(const std::string& service, int port);
  void Dismiss(const std::string& service, Seconds delay);
  void OnDrained(int port);

  kube::Client& client_;
  const RunOptions& options_;
  net::EventLoop& loop_;
  Watches watches_;
  std::optional<ModelRouter> router_;

  mutable std::mutex mutex_;  // Guards `tenants_`, which only the loop's thread changes.
  Tenants tenants_;
  std::map<int, std::shared_ptr<Tenant>> leaving_;  // Those that are draining, by port.
  std::atomic<bool> has_started_ = false;  // Whether it has taken in the services that it first found.
  mutable std::atomic<bool> was_ready_ = false;
  std::atomic<bool> is_draining_ = false;
  std::function<void()> drained_;
};

}  // namespace spillway::gateway
