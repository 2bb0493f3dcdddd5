#pragma once

#include <memory>
#include <vector>

#include "controllers/service/child_keeper.h"
#include "controllers/service/gateway_children.h"
#include "controllers/service/memory_kills.h"
#include "controllers/service/observation.h"
#include "controllers/service/replica_care.h"
#include "controllers/status_writer.h"
#include "planner/service_planner.h"

namespace spillway {

// Plans one InferenceService, makes its children and writes its status. All that it remembers can be rebuilt
// from the cluster and the gateways. For one thread at a time.
class ManagedService {
 public:
  // What all services share.
  struct Context {
    kube::Client& client;
    const Cluster& cluster;
    kube::Events& events;
    GatewayTemplate gateway;
    Market market;
  };

  // Continues from the status of `object`.
  ManagedService(Context& context, const ServiceObject& object, TimePoint now);

  Result<kube::Requeue> Reconcile(const ServiceObject& object, TimePoint now);
  [[nodiscard]] const std::string& uid() const { return subject_.uid; }

 private:
  Result<kube::Requeue> Pass(const ServiceObject& object, TimePoint now);
  Result<kube::Requeue> Refuse(const ServiceObject& object, const std::string& why, TimePoint now);
  // For the time that a worker has waited since `began`.
  void Charge(TimePoint began);
  void Configure(InferenceService service, const Pods& pods, const MemoryKills& kills);
  [[nodiscard]] std::vector<ModelProfile> Profiles(const InferenceService& service,
                                                   const MemoryKills& kills) const;
  Result<> KeepChildren(const Plan& plan, const Pods& pods);
  [[nodiscard]] Json Report(const Decision& decision, const Observation& observation,
                            const MemoryKills& kills, TimePoint now);
  Result<> Publish(const ServiceObject& object, Json fields,
                   const std::vector<StatusWriter::Finding>& findings, TimePoint now);

  Context& context_;
  kube::Subject subject_;
  StatusWriter status_;
  ServicePlanner planner_;
  ChildKeeper keeper_;
  ReplicaCare care_;
  Plan published_;
  Spending recorded_;  // As the status has it.

  // With the planner's brief, what it was configured with.
  std::vector<std::shared_ptr<const ModelProfile>> profiles_;
  Json memory_kills_;

  // The groups and the gateways' accounts that the children were made for. Absent if they may have to change.
  std::optional<std::pair<std::vector<std::string>, std::set<std::string>>> applied_for_;
  std::optional<TimePoint> reported_at_;           // Absent if the figures are out of date.
  TimePoint resting_until_{Seconds(-kUnlimited)};  // On the steady clock.
};

}  // namespace spillway
