add_subdirectory(resize)
spillway_part(net USES text PRIVATE spillway_resize ${nghttp2} OpenSSL::SSL spdlog::spdlog Threads::Threads ZLIB::ZLIB)
