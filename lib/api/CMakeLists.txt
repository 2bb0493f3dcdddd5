spillway_part(api PUBLIC nlohmann_json::nlohmann_json PRIVATE yaml-cpp::yaml-cpp OpenSSL::Crypto)
