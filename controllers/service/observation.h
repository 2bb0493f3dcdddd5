#pragma once

#include "controllers/cluster.h"
#include "planner/service_planner.h"

namespace spillway {

// Fetches the JSON at `path` from the admin port of one of Spillway's pods, with a short timeout. A user
// controls the pod, so the answer is limited in size and depth.
Result<Json> AskPod(const std::string& address, const std::string& path);

// What `planner` needs for its next decision, with the statistics of the gateways among `pods`. Blocks for a
// few seconds at most on gateways that do not answer. `all_applied` is false if some child could not be made.
// Fails only if the API server does.
Result<Observation> Observe(kube::Client& client, const Cluster& cluster, const ServicePlanner& planner,
                            const Pods& pods, const Pods& gateways, const Children& deployments,
                            bool all_applied);

// Adds to each variant's sidecar requests whatever admission has added to its pods, such as a mesh's proxy.
// `known` is the service's previous configuration.
void SizeFromPods(InferenceService& service, const ServiceConfig& known, const Pods& pods);

// Asks a gateway for the statistics of `service`. `stopping` names a pod that is stopping: a gateway that has
// not heard of that has a dead watch.
Result<Statistics> AskGateway(const PodObject& pod, const std::string& service, int64_t since,
                              std::string_view stopping = "");

}  // namespace spillway
