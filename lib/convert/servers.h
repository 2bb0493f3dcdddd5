#pragma once

// The model servers that convert knows, and what their command lines say of how to call them.

#include <string>
#include <vector>

#include "lib/api/json.h"

namespace spillway::convert {

// How to call the server in a container. A text is empty, and a port zero, if the manifest cannot tell.
struct Server {
  std::string name;  // Such as "vLLM".
  std::string protocol;
  std::string model;
  std::vector<std::string> aliases;  // Other names for `model`.
  std::vector<std::string> adapters;
  int port = 0;  // For HTTP.
  int grpc_port = 0;
  bool is_partly_read = false;  // Whether what only the running pod has may change any of these.
  bool has_certificate = false;

  bool may_write_text = false;     // Whether it runs language models.
  bool takes_any_name = false;     // Whether it answers whatever model a request names.
  bool lacks_health_path = false;  // Whether it has no /health, though it runs language models.
  bool may_speak_openai = false;   // Whether clients may use that in place of KServe's protocols.
};

// `runtime_type` is that of the ServingRuntime which the container comes from, if any.
Server ReadServer(const Json& container, std::string_view runtime_type = "");

}  // namespace spillway::convert
