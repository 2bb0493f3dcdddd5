#pragma once

#include <optional>
#include <vector>

#include "controllers/cluster.h"
#include "controllers/profiling/profiling_children.h"
#include "controllers/service/gateway_children.h"
#include "controllers/service/observation.h"
#include "controllers/status_writer.h"

namespace spillway {

// One reconcile pass over a service's profiling. It measures whatever has no profile, one Job at a time and
// within the budget, and keeps the earlier version of a changed variant serving until the change is measured.
// All its state is in `status.profiling`, so any operator can take the next pass. The constructor's arguments
// must outlive this object.
class ProfilingPass {
 public:
  ProfilingPass(kube::Client& client, const Cluster& cluster, const ServiceObject& object, const Json& status,
                TimePoint now);

  // Returns the service to plan. It is the declared one, except that a variant whose change has yet to be
  // profiled is replaced by its earlier version.
  [[nodiscard]] InferenceService Admit();
  // Starts, serves and ends Jobs. A failure goes in the run's message, and the next pass tries again.
  void Advance(const Pods& pods, const GatewayTemplate& gateway);

  // The value of `status.profiling`. Null for a service without `spec.profiling`, once its Jobs are gone.
  // Call Status and Amend after Admit and Advance.
  [[nodiscard]] Json Status() const;
  // Replaces the conditions that profiling explains better.
  void Amend(std::vector<StatusWriter::Finding>& findings) const;

  // An entry of `status.profiling.runs`.
  struct Run {
    std::string id;
    std::string variant;
    std::string pool;
    std::string endpoint;
    std::string state;  // Running, Done or Failed.
    int percent = 0;
    std::string message;
    std::string started;
    std::string finished;
    double cost = 0;
  };

 private:
  // An amount of the profiling budget.
  struct Allowance {
    Seconds time{};
    double cost = 0;
  };

  [[nodiscard]] std::string IdOf(const std::string& variant, const std::string& pool,
                                 const std::string& endpoint) const;
  [[nodiscard]] std::string IdOf(const Gap& gap) const;
  [[nodiscard]] bool IsAwaited(const Gap& gap) const;
  [[nodiscard]] const Gap* GapOf(const Run& run) const;
  [[nodiscard]] Allowance Left() const;
  [[nodiscard]] double NodePrice(const Run& run) const;
  [[nodiscard]] ProfilingTask TaskOf(const Run& run, const Gap& gap) const;
  [[nodiscard]] bool HasProfile(const Variant& variant) const;
  [[nodiscard]] std::optional<Variant> Predecessor(size_t index, const Json& earlier) const;

  void DropStaleRuns();
  void StartNextRun();
  Result<> Serve(Run& run, const Pods& pods, const GatewayTemplate& gateway);
  Result<> Obey(Run& run, const ProfilingTask& task, const Json& job, const Pods& pods);
  Result<> Finish(Run& run, bool done, std::string message);
  Result<> Apply(const Child& child);
  Result<> DeleteJob(const Run& run);

  kube::Client& client_;
  const ServiceObject& object_;
  const InferenceService& service_;
  TimePoint now_;

  CapacityPools pools_;
  std::vector<ModelProfile> profiles_;
  std::vector<Gap> gaps_;  // What has no profile yet, the most accurate variants first.
  std::vector<Run> runs_;
  Json serving_;  // Each variant's spec as it was last admitted.
  // The variants whose earlier version serves until their change is profiled.
  std::vector<std::string> held_;
};

}  // namespace spillway
