#pragma once

#include "controllers/children.h"
#include "lib/api/plan.h"

namespace spillway {

inline constexpr kube::Resource kJobs{.api_version = "batch/v1", .plural = "jobs"};

// One variant to be measured on one pool or endpoint.
struct ProfilingTask {
  std::string id;
  Plan candidates;  // Groups for a node pool, or one endpoint.
  TimePoint deadline;
  double max_cost = 0;
  Seconds wait_for_room = 1s;  // How long a trial may wait for a node, unless it is the smallest.
};

std::string JobName(const InferenceService& service, std::string_view id);

// The Job that runs `task`. Its pod is a gateway's pod with other arguments, so it has the gateway's
// read-only identity and credentials for endpoints.
Child ProfilingJob(const InferenceService& service, const ProfilingTask& task, Json gateway_pod,
                   TimePoint now);

// The Deployment of the replica that `job` has asked for. The Job owns it, so it is deleted with the Job even
// if no operator is running.
Child TrialDeployment(const InferenceService& service, const ProfilingTask& task, Group candidate,
                      const NodePool& pool, const std::string& trial, const Json& job);

// The ModelProfile that records the `shapes` that a Job measured, for the variant's current revision.
Child MeasuredProfile(const InferenceService& service, const Variant& variant, const std::string& pool,
                      const std::string& endpoint, const Json& shapes);

}  // namespace spillway
