#pragma once

#include <mutex>

#include "controllers/service/child_keeper.h"
#include "controllers/service/gateway_children.h"

namespace spillway {

// Keeps the objects of each shared set of gateways, for as long as some service's status names it, and gives
// those services their ports. Any thread may use it, but only one at a time may reconcile a set.
class SharedGateways {
 public:
  SharedGateways(kube::Client& client, const Cluster& cluster, kube::Events& events,
                 const GatewayTemplate& gateway)
      : client_(client), cluster_(cluster), events_(events), gateway_(gateway) {}

  // `label` is the set's. See LabelOfSet.
  Result<kube::Requeue> Reconcile(const std::string& ns, const std::string& label, TimePoint now);
  // Returns a port that no other service of the namespace has.
  int TakePort(const kube::Subject& service);

 private:
  ChildKeeper& KeeperOf(const std::string& ns, const std::string& label);

  kube::Client& client_;
  const Cluster& cluster_;
  kube::Events& events_;
  const GatewayTemplate& gateway_;
  std::mutex mutex_;
  std::map<std::string, ChildKeeper> keepers_;
  std::map<std::string, int> granted_;  // Ports by service key, which their statuses may not show yet.
};

}  // namespace spillway
