spillway_part(kube USES text PUBLIC prometheus-cpp::core Threads::Threads PRIVATE OpenSSL::SSL spdlog::spdlog)
