#pragma once

#include <string>
#include <vector>

#include "lib/api/units.h"
#include "lib/net/http_message.h"
#include "lib/text/url.h"
#include "lib/protocols/protocol.h"

namespace CLI {
class App;
}

namespace spillway {

// The flags that say how to call a model server, and with what.
struct ServerFlags {
  std::string url;
  std::string model;
  std::string protocol;
  std::string path;
  std::string samples;
  net::Headers headers{{"Content-Type", "application/json"}};
  Seconds timeout = 30s;

  // This must stay where it is until `command` has been parsed.
  void AddTo(CLI::App& command);

  struct Address {
    const protocols::Protocol* protocol = nullptr;
    net::Url url;  // Unset if `url` is empty.
    std::string path;
  };
  // `url` may be the server's own, or the whole URL of an inference.
  [[nodiscard]] Result<Address> Resolve() const;
};

}  // namespace spillway
