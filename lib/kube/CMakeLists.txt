spillway_part(kube USES api PUBLIC prometheus-cpp::core Threads::Threads PRIVATE OpenSSL::SSL spdlog::spdlog)
