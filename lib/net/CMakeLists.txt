spillway_part(net USES api PRIVATE Boost::url OpenSSL::SSL spdlog::spdlog Threads::Threads ZLIB::ZLIB)
