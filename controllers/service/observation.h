#pragma once

#include "controllers/cluster.h"
#include "planner/service_planner.h"

namespace spillway {

// The JSON at `path` on the admin port of one of Spillway's pods. Blocks for a moment at most. The pod is in
// a user's hands, so its answer is bounded in size and depth.
Result<Json> AskPod(const std::string& address, const std::string& path);

// What `planner` needs for its next decision, with the statistics of the gateways among `pods`. Blocks for a
// few seconds at most on gateways that do not answer. `all_applied` is false if some child could not be made.
// Fails only if the API server does.
Result<Observation> Observe(kube::Client& client, const Cluster& cluster, const ServicePlanner& planner,
                            const Pods& pods, const Children& deployments, bool all_applied);

// Counts whatever admission adds to a variant's pods, such as a mesh's proxy, among its sidecars. `known` is
// what was made of the service before.
void SizeFromPods(InferenceService& service, const ServiceConfig& known, const Pods& pods);

}  // namespace spillway
