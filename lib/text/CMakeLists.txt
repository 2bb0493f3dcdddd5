spillway_part(text USES api PRIVATE Boost::url OpenSSL::Crypto)
