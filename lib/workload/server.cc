#include "lib/workload/server.h"

#include <algorithm>
#include <utility>

#include "cli/flags.h"
#include "lib/text/text_file.h"

namespace spillway {
namespace {

bool IsVisible(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
}

}  // namespace

void ServerFlags::AddTo(CLI::App& command) {
  command.add_option("--url", url, "Where the server is, such as http://localhost:8000")->type_name("URL");
  command.add_option("--model", model, "The model's name at that server")->type_name("NAME");
  command.add_option("--samples", samples, "Request bodies, one a line")->type_name("FILE");
  AddProtocol(command, protocol, "What the server speaks; OpenInference unless declared otherwise");
  command.add_option("--path", path, "Where to post, if not at the protocol's usual path")->type_name("PATH");
  const auto set_headers = [this](const std::vector<std::string>& fields) {
    for (const std::string_view field : fields) {
      const size_t colon = field.find(':');
      if (colon == std::string_view::npos || !IsVisible(field.substr(0, colon))) {
        throw CLI::ValidationError("--header", "write it as 'Name: value'");
      }
      headers.Set(field.substr(0, colon), Trim(field.substr(colon + 1)));
    }
  };
  command.add_option_function<std::vector<std::string>>("-H,--header", set_headers, "Sent with every call")
      ->type_name("'NAME: VALUE'");
  AddDuration(command, "--timeout", timeout, "How long a call may take")->default_str("30s");
}

Result<ServerFlags::Address> ServerFlags::Resolve() const {
  Address address{.protocol = &protocols::ProtocolNamed(protocol.empty() ? "OpenInference" : protocol),
                  .path = path};
  if (timeout <= 0s) return Fail("--timeout must be above 0");
  if (!path.empty() && (!path.starts_with('/') || !IsVisible(path)))
    return Fail("--path must start with / and have no spaces");
  const bool needs_model = address.protocol->InferencePath("a") != address.protocol->InferencePath("b");
  if (needs_model && model.empty() && path.empty()) return Fail("give the model's name with --model");
  if (!url.empty()) {
    Result<net::Url> parsed = net::ParseUrl(url);
    if (!parsed.ok()) return parsed.error();
    address.url = *std::move(parsed);
  }

  std::string& prefix = address.url.path;
  if (address.path.empty() && protocol == "Http") address.path = std::exchange(prefix, "");
  if (address.path.empty()) address.path = address.protocol->InferencePath(model);
  // Base URLs often end in the path's first part, as OpenAI's does in /v1.
  for (const std::string& overlap : {address.path, address.path.substr(0, address.path.find('/', 1))}) {
    if (!prefix.ends_with(overlap)) continue;
    prefix.resize(prefix.size() - overlap.size());
    break;
  }
  return address;
}

}  // namespace spillway
