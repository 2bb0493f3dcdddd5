find_library(iconv iconv REQUIRED)
spillway_part(text USES api PRIVATE Boost::url ${iconv} OpenSSL::Crypto ZLIB::ZLIB)
