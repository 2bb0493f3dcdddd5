#pragma once

#include "controllers/service/shared_gateways.h"

namespace spillway {

// Chooses between a service's own gateways and a shared set, and moves it with no failed request: the new
// gateways first serve it, then its Service selects them, and only then are the old ones dismissed.
class GatewayChoice {
 public:
  // Continues from the status of `object`.
  GatewayChoice(const Cluster& cluster, SharedGateways& shared, const ServiceObject& object);

  // Takes the next step toward the gateways that `service` should have.
  void Review(const InferenceService& service, const CapacityPools& pools);
  // Call once the Service has been applied as `placement` has it.
  void NoteApplied() { left_.clear(); }

  // The pods that may have the service's requests: its own gateways, and those of the set that serves it.
  [[nodiscard]] Pods Gateways() const;
  // Whether a gateway that its Service selects can take its requests.
  [[nodiscard]] bool IsServed() const;
  [[nodiscard]] bool runs_its_own() const { return serving_.empty() || wanted_.empty(); }
  [[nodiscard]] GatewayPlacement placement() const;
  // `status.gateway`, which is null for a service that neither shares nor wishes to.
  [[nodiscard]] Json Status() const;

 private:
  [[nodiscard]] Pods ReadyPodsOf(const std::string& set) const;
  [[nodiscard]] bool Answers(const std::string& set, bool needs_secrets) const;

  const Cluster& cluster_;
  SharedGateways& shared_;
  kube::Subject service_;
  // Names of shared sets, or empty for the service's own gateways.
  std::string serving_;
  std::string wanted_;
  std::set<std::string> left_;  // Sets that its Service may still select.
  int port_ = 0;
  std::string obstacle_;  // Why it cannot share, if it wishes to.
  bool is_new_;
  bool has_answered_;  // Whether the serving set has been seen to serve it.
};

}  // namespace spillway
