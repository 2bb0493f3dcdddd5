#pragma once

#include <string>
#include <vector>

#include "lib/api/units.h"
#include "lib/net/http_message.h"
#include "lib/protocols/protocol.h"
#include "lib/text/url.h"

namespace spillway {

// How to call a model server, and with what.
struct ServerOptions {
  std::string url;
  std::string model;
  std::string protocol;
  std::string path;
  std::string samples;
  net::Headers headers{{"Content-Type", "application/json"}};
  bool grpc = false;  // Whether a server that has no URL yet speaks gRPC.
  Seconds timeout = 30s;
  bool counts_tokens = false;  // Whether the server is a language model.

  struct Address {
    const protocols::Protocol* protocol = nullptr;
    Url url;  // Unset if `url` is empty.
    std::string path;
  };
  // Works out the protocol, base URL and inference path. `url` may be the server's base URL, or the whole URL
  // of an inference.
  [[nodiscard]] Result<Address> Resolve() const;
};

}  // namespace spillway
