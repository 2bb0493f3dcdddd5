#include "controllers/service/shared_gateways.h"

#include "controllers/service/users_budget.h"

namespace spillway {
namespace {

// Services' ports lie below the range that kernels use for outgoing connections, and above Istio's own.
constexpr int kFirstPort = 16'000;
constexpr int kPorts = 14'000;
// Changes of pools, and of the accounts that pods run under, are noticed this soon.
constexpr Seconds kInterval = 30s;

}  // namespace

ChildKeeper& SharedGateways::KeeperOf(const std::string& ns, const std::string& label) {
  const std::scoped_lock lock(mutex_);
  const kube::Subject set{.ns = ns, .name = label, .uid = label};
  return keepers_.try_emplace(kube::Key(ns, label), client_, cluster_, set, "").first->second;
}

Result<kube::Requeue> SharedGateways::Reconcile(const std::string& ns, const std::string& label,
                                                TimePoint now) {
  const std::string name = label.substr(kSharedLabelPrefix.size());
  const auto objects = cluster_.services.Indexed(ns);
  std::vector<kube::Subject> owners;
  std::vector<const InferenceService*> services;
  std::set<int> ports;
  for (const auto& object : objects) {
    if (!object->gateways.shared.contains(name)) continue;
    owners.push_back(object->subject);
    if (object->gateways.port > 0) ports.insert(object->gateways.port);
    if (object->spec.ok()) services.push_back(&*object->spec);
  }
  // A service that is leaving may want another identity by now, so the first must be one that is staying.
  const auto leaving =
      std::ranges::stable_partition(services, [&](const auto* each) { return SharedSetFor(*each) == name; });
  if (!owners.empty() && leaving.size() == services.size()) return kube::Requeue::After(kInterval);

  ChildKeeper& keeper = KeeperOf(ns, label);
  const auto apply = [&]() -> Result<> {
    if (owners.empty()) return keeper.Apply({});
    const GatewaySet set = GatewaySet::Shared(name, services);
    const Pods pods = cluster_.GatewaysOf(ns, label);
    try {
      std::vector<Child> children =
          SharedChildren(set, cluster_.Pools(), gateway_, AccountsOf(set, pods), owners, ports);
      if (GatewaysHaveUsersBudget(cluster_, pods)) DropBudgets(children);
      return keeper.Apply(std::move(children));
    } catch (const Json::type_error& error) {
      return Fail("gateway.podTemplate has a field of the wrong type: {}", error.what());
    }
  };
  Result<> kept = apply();
  if (kept.ok()) kept = keeper.Prune({});
  if (kept.ok()) return owners.empty() ? kube::Requeue::Never() : kube::Requeue::After(kInterval);
  for (const kube::Subject& owner : owners) {
    events_.Record(owner, {.warning = true, .reason = "SharedGatewaysFailed", .note = kept.error().message},
                   now);
  }
  return kept.error();
}

// The search starts from the uid, so a new service seldom gets a port that clients still reach a deleted one
// on.
int SharedGateways::TakePort(const kube::Subject& service) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(granted_, [&](const auto& entry) { return !cluster_.services.Find(entry.first); });
  std::set<int> taken;
  for (const auto& other : cluster_.services.Indexed(service.ns)) {
    taken.insert(other->gateways.port);
    if (const auto granted = granted_.find(kube::Key(service.ns, other->subject.name));
        granted != granted_.end())
      taken.insert(granted->second);
  }
  auto offset = static_cast<int>(std::hash<std::string>()(service.uid) % kPorts);
  for (int tries = 1; tries < kPorts && taken.contains(kFirstPort + offset); ++tries)
    offset = (offset + 1) % kPorts;
  return granted_[kube::Key(service.ns, service.name)] = kFirstPort + offset;
}

}  // namespace spillway
