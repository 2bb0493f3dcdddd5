spillway_part(controllers USES planner kube protocols PRIVATE spdlog::spdlog)
