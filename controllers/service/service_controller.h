#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "controllers/service/managed_service.h"

namespace spillway {

// Reconciles the InferenceServices. Different keys may be reconciled at once.
class ServiceController {
 public:
  // Continues from the plans in `cluster`, which must be synced.
  ServiceController(kube::Client& client, const Cluster& cluster, kube::Events& events, Prospects& prospects,
                    Accountant& accountant, GatewayTemplate gateway,
                    std::vector<std::string> cost_labels = {});
  ServiceController(const ServiceController&) = delete;
  ServiceController& operator=(const ServiceController&) = delete;
  ~ServiceController() { context_.prospects.Clear(); }

  Result<kube::Requeue> Reconcile(const std::string& key, TimePoint now);

 private:
  ManagedService& Recall(const std::string& key, const ServiceObject& object, TimePoint now);
  void Forget(const std::string& key);

  ManagedService::Context context_;
  std::mutex mutex_;  // Guards the map `services_`, but not the services in it.
  std::map<std::string, ManagedService> services_;
};

}  // namespace spillway
