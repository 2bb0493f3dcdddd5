#pragma once

#include "gateway/cluster_view.h"
#include "gateway/run.h"
#include "lib/kube/cache.h"

namespace spillway::gateway {

// What a gateway's process follows of its namespace: the services that it serves, their replicas and its
// peers. Safe to read from any thread.
class Watches {
 public:
  // `on_change` is called on the watches' threads, with the name of the service that is affected, or with an
  // empty one if all may be.
  Watches(kube::Client& client, const RunOptions& options, const std::function<void(std::string)>& on_change);

  void Start();
  // Returns once no callback is running or will be.
  void Stop();
  // Has the watches ask for any change that they may have missed.
  void Recheck();

  [[nodiscard]] bool synced() const { return services_.synced() && pods_.synced(); }
  [[nodiscard]] std::vector<std::string> Services() const;
  // Null unless the service exists, and is this process's to serve.
  [[nodiscard]] kube::Cache<Json>::Pointer Find(const std::string& service) const;
  // The service's replicas, and the gateways of this one's Deployment.
  [[nodiscard]] std::vector<Pod> PodsOf(const std::string& service) const;
  // Whether `pod` is still believed to be running.
  [[nodiscard]] bool IsRunning(const std::string& pod) const;

 private:
  const RunOptions& options_;
  kube::Cache<Json> services_;
  kube::Cache<Pod> pods_;
};

}  // namespace spillway::gateway
