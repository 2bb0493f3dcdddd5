#pragma once

#include "controllers/service/observation.h"
#include "controllers/status_writer.h"

namespace spillway {

// A service's four conditions. `deployments` are its groups', and `applied` is how applying its children
// went.
std::vector<StatusWriter::Finding> Diagnose(const ServiceConfig& config, const Decision& decision,
                                            const Observation& observation, const Pods& pods,
                                            const Children& deployments, const Result<>& applied);

}  // namespace spillway
