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
};

std::string JobName(const InferenceService& service, std::string_view id);

// The Job is a gateway's pod with other arguments: it has a gateway's identity, which may only read, and its
// credentials for endpoints.
Child ProfilingJob(const InferenceService& service, const ProfilingTask& task, Json gateway_pod,
                   TimePoint now);

// The replica that `job` has asked for. It belongs to the Job, so it goes with it even if no operator is
// running.
Child TrialDeployment(const InferenceService& service, const ProfilingTask& task, Group candidate,
                      const NodePool& pool, const std::string& trial, const Json& job);

// What a Job has found, as a profile of the variant as it now stands.
Child MeasuredProfile(const InferenceService& service, const Variant& variant, const std::string& pool,
                      const std::string& endpoint, const Json& shapes);

}  // namespace spillway
