#include "controllers/service/service_controller.h"

#include "planner/market/claims.h"

namespace spillway {

ServiceController::ServiceController(kube::Client& client, const Cluster& cluster, kube::Events& events,
                                     Prospects& prospects, Accountant& accountant, GatewayTemplate gateway,
                                     std::vector<std::string> cost_labels)
    : context_{.client = client,
               .cluster = cluster,
               .events = events,
               .prospects = prospects,
               .accountant = accountant,
               .gateway = std::move(gateway),
               .cost_labels = std::move(cost_labels)} {
  const CapacityPools pools = cluster.Pools();
  for (const auto& service : cluster.services.All()) {
    const InferenceService spec = service->spec.ok() ? *service->spec : InferenceService();
    context_.market.Record(kube::Key(service->subject.ns, service->subject.name),
                           ClaimsOf(spec, service->plan, pools), cluster.PriorityOf(spec));
  }
}

Result<kube::Requeue> ServiceController::Reconcile(const std::string& key, TimePoint now) {
  const size_t slash = key.find('/');
  if (const std::string name = key.substr(slash + 1); name.starts_with(kSharedLabelPrefix))
    return context_.shared.Reconcile(key.substr(0, slash), name, now);
  const auto object = context_.cluster.services.Find(key);
  if (object && !object->deleting) return Recall(key, *object, now).Reconcile(*object, now);
  Forget(key);  // Owner references remove its children, and then the pools shrink.
  return kube::Requeue::Never();
}

ManagedService& ServiceController::Recall(const std::string& key, const ServiceObject& object,
                                          TimePoint now) {
  const std::scoped_lock lock(mutex_);
  if (const auto known = services_.find(key);
      known != services_.end() && known->second.uid() != object.subject.uid)
    services_.erase(known);
  return services_.try_emplace(key, context_, object, now).first->second;
}

void ServiceController::Forget(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  services_.erase(key);
  context_.prospects.Set(key, std::nullopt);
  const Market::Turn turn = context_.market.TakeTurn();
  context_.market.Record(key, {});
}

}  // namespace spillway
