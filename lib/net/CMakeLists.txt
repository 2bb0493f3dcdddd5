add_subdirectory(resize)
spillway_part(net USES text PRIVATE spillway_resize OpenSSL::SSL spdlog::spdlog Threads::Threads ZLIB::ZLIB)
