#pragma once

#include <optional>
#include <string>

#include "lib/api/json.h"

namespace spillway {

class Fields;

// A header whose value is one key of a Secret in the service's namespace.
struct SecretHeader {
  std::string name = "Authorization";
  std::string prefix;
  std::string secret;
  std::string key;

  // The path of the file that holds the value, relative to kSecretsFolder.
  [[nodiscard]] std::string File() const { return secret + "/" + key; }
  bool operator==(const SecretHeader&) const = default;
};

// How calls to an endpoint are authenticated. It holds no secret. crds/ describes each field.
struct EndpointAuth {
  bool forward_credentials = false;
  bool anonymous = false;
  std::string region;
  std::string audience;
  std::optional<SecretHeader> header;

  bool operator==(const EndpointAuth&) const = default;
};

EndpointAuth ReadEndpointAuth(Fields& fields);
Json ToJson(const EndpointAuth& auth);

}  // namespace spillway
