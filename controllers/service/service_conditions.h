#pragma once

#include "controllers/service/observation.h"
#include "controllers/status_writer.h"

namespace spillway {

// Returns a service's four status conditions. `deployments` are those of its groups, and `applied` is the
// result of applying its children.
std::vector<StatusWriter::Finding> Diagnose(const ServiceConfig& config, const Decision& decision,
                                            const Observation& observation, bool has_gateway,
                                            const Children& deployments, const Result<>& applied);

}  // namespace spillway
