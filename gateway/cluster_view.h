#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gateway/routing.h"

namespace spillway::gateway {

// What a gateway keeps of one of its service's pods.
struct Pod {
  std::string name;
  std::string uid;
  std::string created;  // In RFC 3339 at UTC, which sorts by time.
  std::string ip;
  std::string service;  // Its kServiceLabel.
  std::string group;    // The name of the pod's group, if the pod is a replica.
  bool is_gateway = false;
  int seats = 1;  // If it is a gateway.
  bool deleting = false;
  bool serving = false;  // Ready, and not being deleted.

  bool operator==(const Pod&) const = default;
};

Pod ReadPod(const Json& pod);

// What a gateway keeps of its service. A part that cannot be read stays as it last was, so that a field from
// a newer operator does not stop this gateway from following the plan until it is replaced.
class ServiceView {
 public:
  // `is_mounted` says whether this pod has the Secret of API keys of that name.
  explicit ServiceView(std::function<bool(const std::string&)> is_mounted)
      : is_mounted_(std::move(is_mounted)) {}

  // Reads the spec, plan and spending from the InferenceService object. Returns an error for a part that
  // could not be read.
  Result<> Update(const Json& service, TimePoint now);

  // The user's own Deployment, if the plan routes to it.
  [[nodiscard]] std::optional<UserDeployment> user_deployment() const {
    return plan_ ? plan_->user_deployment : std::nullopt;
  }

  // Returns the routing for the seats of the pod `self`, or nothing until there are a spec and a
  // plan. Gateways serve the service on `port`.
  [[nodiscard]] std::optional<Routing> RoutingFor(const std::vector<Pod>& pods, std::string_view self,
                                                  int port, TimePoint now) const;
  // When the routing changes though the cluster does not.
  [[nodiscard]] TimePoint keys_due() const { return keys_due_; }

 private:
  void FollowKeys(const std::string& secret, TimePoint now);

  std::function<bool(const std::string&)> is_mounted_;
  // A pod gets a Secret only when it is made. Until `keys_due_`, one that lacks the spec's goes by the last
  // that it had, or by none, so that no request fails while its replacement starts.
  std::string mounted_keys_;
  TimePoint keys_due_ = kNever;
  std::optional<InferenceService> spec_;
  std::optional<Plan> plan_;
  Spending spending_;
  // The port of every group that any plan has had, since a group's pods outlast the plan.
  std::map<std::string, int> ports_;
};

}  // namespace spillway::gateway
