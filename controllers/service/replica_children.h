#pragma once

#include "controllers/children.h"
#include "lib/api/plan.h"
#include "planner/service_config.h"

namespace spillway {

// The group's Deployment. It has no replica count, which the pool's controller sets once there is room.
Child GroupDeployment(const InferenceService& service, const Variant& variant, const Group& group,
                      const NodePool& pool);

// The replicas' headless Service, and the Deployments of the plan's groups. A group that is no longer an
// option is left out, and keeps the Deployment that it has.
std::vector<Child> ReplicaChildren(const ServiceConfig& config, const Plan& plan);

}  // namespace spillway
