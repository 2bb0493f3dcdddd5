#pragma once

#include <memory>
#include <vector>

#include "controllers/cost/accountant.h"
#include "controllers/service/child_keeper.h"
#include "controllers/service/gateway_choice.h"
#include "controllers/service/history_keeper.h"
#include "controllers/service/memory_kills.h"
#include "controllers/service/observation.h"
#include "controllers/service/prospects.h"
#include "controllers/service/replica_budget.h"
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
    Prospects& prospects;
    Accountant& accountant;
    GatewayTemplate gateway;
    std::vector<std::string> cost_labels;  // The labels that services pass on to their pods.
    SharedGateways shared{client, cluster, events, gateway};
    Market market;
  };

  // Continues from the status of `object`.
  ManagedService(Context& context, const ServiceObject& object, TimePoint now);

  Result<kube::Requeue> Reconcile(const ServiceObject& object, TimePoint now);
  [[nodiscard]] const std::string& uid() const { return subject_.uid; }

 private:
  Result<kube::Requeue> Pass(const ServiceObject& object, TimePoint now);
  Result<kube::Requeue> Refuse(const ServiceObject& object, const std::string& why, TimePoint now);
  // Adds to `owed_` for the time that a worker has waited on the service's pods since `began`, which is
  // a steady-clock time.
  void Charge(TimePoint began, TimePoint now);
  void Configure(InferenceService service, const Pods& pods, const MemoryKills& kills);
  [[nodiscard]] std::vector<ModelProfile> Profiles(const InferenceService& service,
                                                   const MemoryKills& kills) const;
  Result<> KeepChildren(const Plan& plan, const Pods& pods, const Children& deployments, TimePoint now);
  [[nodiscard]] Json Report(const Decision& decision, const Observation& observation,
                            const MemoryKills& kills, TimePoint now);
  Result<> Publish(const ServiceObject& object, Json fields,
                   const std::vector<StatusWriter::Finding>& findings, TimePoint now);

  Context& context_;
  kube::Subject subject_;
  StatusWriter status_;
  ServicePlanner planner_;
  ChildKeeper keeper_;
  GatewayChoice gateways_;
  ReplicaCare care_;
  ReplicaBudget budget_;
  HistoryKeeper history_;
  Plan published_;
  Spending recorded_;  // The spending that the status records.

  // The profiles and memory kills that the planner's ServiceConfig was built from.
  std::vector<std::shared_ptr<const ModelProfile>> profiles_;
  Json memory_kills_;

  // What the children were last applied for, beside the spec. Absent if they may have to be applied again.
  std::optional<Json> applied_for_;
  // When the status figures were last considered. Absent if they are out of date.
  std::optional<TimePoint> reported_at_;
  Seconds owed_{};  // How long the service must rest before its next pass. A negative value is time saved up.
  TimePoint charged_at_;
};

}  // namespace spillway
