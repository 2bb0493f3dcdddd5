#include "cli/server_flags.h"

#include "cli/flags.h"

namespace spillway {

CLI::Option* AddHeaders(CLI::App& command, const std::string& name, net::Headers& headers,
                        const std::string& help) {
  const auto set = [&headers,
                    long_name = name.substr(name.find("--"))](const std::vector<std::string>& fields) {
    for (const std::string_view field : fields) {
      const size_t colon = field.find(':');
      if (colon == std::string_view::npos || !IsVisible(field.substr(0, colon))) {
        throw CLI::ValidationError(long_name, "write it as 'Name: value'");
      }
      headers.Set(field.substr(0, colon), Trim(field.substr(colon + 1)));
    }
  };
  return command.add_option_function<std::vector<std::string>>(name, set, help)->type_name("'NAME: VALUE'");
}

void AddServerFlags(CLI::App& command, ServerOptions& server) {
  command
      .add_option("--url", server.url,
                  "Where the server is, such as http://localhost:8000 or grpc://localhost:8001")
      ->type_name("URL");
  command.add_option("--model", server.model, "The model's name at that server")->type_name("NAME");
  command.add_option("--samples", server.samples, "Request bodies, one a line")->type_name("FILE");
  AddProtocol(command, server.protocol, "What the server speaks; OpenInference unless declared otherwise");
  command.add_option("--path", server.path, "Where to post, if not at the protocol's usual path")
      ->type_name("PATH");
  AddHeaders(command, "-H,--header", server.headers, "Sent with every call");
  AddDuration(command, "--timeout", server.timeout, "How long a call may take")->default_str("30s");
}

}  // namespace spillway
