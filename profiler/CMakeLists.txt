spillway_part(profiler USES kube workload PRIVATE spdlog::spdlog Threads::Threads)
