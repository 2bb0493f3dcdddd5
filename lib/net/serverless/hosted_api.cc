// A hosted API that speaks OpenAI's protocol, at its base URL and with a key from a Secret.

#include <array>

#include "lib/net/serverless/provider.h"

namespace spillway::net {
namespace {

// These choose among a caller's own accounts, and the call is made with ours.
constexpr std::array kAccountHeaders{"OpenAI-Organization", "OpenAI-Project"};

class Api final : public Provider {
 public:
  Api(bool has_base_path, bool is_callers_account)
      : has_base_path_(has_base_path), is_callers_account_(is_callers_account) {}

  void Prepare(Outgoing& request, const Credential* /*credential*/) const override {
    // A base URL stands for all of a path up to and including its version.
    constexpr std::string_view kVersion = "/v1/";
    const size_t version = request.target.substr(0, request.target.find('?')).find(kVersion);
    if (version != std::string::npos) request.target.erase(0, version + kVersion.size() - 1);
    if (!has_base_path_) request.target.insert(0, "/v1");

    if (is_callers_account_) return;
    for (const char* name : kAccountHeaders) request.headers.Remove(name);
    // Providers give out a bare key, and that is what people put in a Secret.
    const std::string key(request.headers.Get("Authorization"));
    if (!key.empty() && key.find(' ') == std::string::npos)
      request.headers.Set("Authorization", "Bearer " + key);
  }

  [[nodiscard]] Result<Response> Interpret(Response response) const override {
    if (response.status == 402) return PlatformFailure("the API", 402, "the account has no credit");
    // A spent budget does not clear by waiting a moment.
    if (response.status == 429 && response.body.find("insufficient_quota") != std::string::npos)
      response.headers.Set("Retry-After", "300");
    return response;
  }

 private:
  bool has_base_path_;
  bool is_callers_account_;
};

}  // namespace

NewProvider HostedApi(const Url& url, const EndpointAuth& auth) {
  return {std::make_unique<Api>(url.path.size() > 1, auth.forward_credentials && !auth.header)};
}

}  // namespace spillway::net
