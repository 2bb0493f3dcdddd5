#pragma once

#include "controllers/children.h"
#include "controllers/objects.h"
#include "lib/api/plan.h"
#include "planner/service_config.h"

namespace spillway {

// Asks node autoscalers not to evict the pod of this template, unless it says otherwise itself.
void KeepFromAutoscaler(Json& pod);

// The group's Deployment. It has no replica count, which the pool's controller sets once there is room.
Child GroupDeployment(const InferenceService& service, const Variant& variant, const Group& group,
                      const NodePool& pool);

// The groups whose pods were made in another way, by another release or for another protocol. Neither is a
// reason to replace a replica, so they keep their Deployments until a rollout or a change of shape.
std::set<std::string> GroupsMadeOtherwise(const InferenceService& service, const Children& deployments);

// The replicas' headless Services, and the Deployments of the plan's groups. A group that is `left_alone`, or
// is no longer an option, is left out and keeps the Deployment that it has.
std::vector<Child> ReplicaChildren(const ServiceConfig& config, const Plan& plan,
                                   const std::set<std::string>& left_alone);

}  // namespace spillway
