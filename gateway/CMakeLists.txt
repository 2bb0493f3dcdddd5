spillway_part(gateway USES dispatch protocols net kube PRIVATE spdlog::spdlog OpenSSL::Crypto)
