#include "lib/workload/server.h"

#include <algorithm>
#include <utility>

#include "lib/text/text_file.h"

namespace spillway {
Result<ServerOptions::Address> ServerOptions::Resolve() const {
  Address address{.protocol = &protocols::ProtocolNamed(protocol.empty() ? "OpenInference" : protocol),
                  .path = path};
  if (counts_tokens) {
    if (!protocol.empty() && protocol != "OpenAI") return Fail("a language model's protocol is OpenAI");
    address.protocol = &protocols::LanguageModels();
  }
  if (timeout <= 0s) return Fail("--timeout must be above 0");
  if (!path.empty() && (!path.starts_with('/') || !IsVisible(path)))
    return Fail("--path must start with / and have no spaces");
  const bool needs_model = address.protocol->InferencePath("a") != address.protocol->InferencePath("b");
  if (needs_model && model.empty() && path.empty()) return Fail("give the model's name with --model");
  if (!url.empty()) {
    Result<Url> parsed = ParseUrl(url);
    if (!parsed.ok()) return parsed.error();
    address.url = *std::move(parsed);
  }

  address.url.grpc = address.url.grpc || grpc;
  if (address.url.grpc && address.protocol != &protocols::OpenInference())
    return Fail("gRPC is called only with the protocol OpenInference");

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
