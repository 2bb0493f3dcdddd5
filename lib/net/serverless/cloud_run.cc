// Google Cloud Run, with ID tokens from the metadata server that GKE's Workload Identity gives each pod.

#include "lib/net/serverless/provider.h"
#include "lib/text/encodings.h"
#include "lib/text/url.h"

namespace spillway::net {
namespace {

// The token is a JWT, which states its expiry in its second part.
std::optional<Credential> ReadIdToken(const std::string& token) {
  const size_t start = token.find('.') + 1;
  std::string claims = token.substr(start, token.find('.', start) - start);
  std::ranges::replace(claims, '-', '+');
  std::ranges::replace(claims, '_', '/');
  claims.resize((claims.size() + 3) / 4 * 4, '=');
  const double expires = NumberAt(Json::parse(DecodeBase64(claims).value_or(""), nullptr, false), "/exp");
  if (expires == 0) return std::nullopt;
  return Credential{.token = token, .expires = TimePoint(Seconds(expires))};
}

class CloudRunService final : public Provider {
 public:
  // `audience` is empty for a public service.
  explicit CloudRunService(std::string audience) : audience_(std::move(audience)) {}

  [[nodiscard]] Identity::Fetch CredentialSource(EventLoop& loop) const override {
    if (audience_.empty()) return nullptr;
    const std::string host = EnvironmentVariable("GCE_METADATA_HOST");
    const auto request = [audience = PercentEncode(audience_)]() -> Result<Request> {
      return Request{
          .method = "GET",
          .target = "/computeMetadata/v1/instance/service-accounts/default/identity?audience=" + audience,
          .headers = {{"Metadata-Flavor", "Google"}}};
    };
    return FetchOverHttp(loop, "Google's metadata server",
                         "http://" + (host.empty() ? "metadata.google.internal" : host), request,
                         ReadIdToken);
  }

  // Puts the token in X-Serverless-Authorization, which leaves Authorization free for the model server.
  void Prepare(Outgoing& request, const Credential* credential) const override {
    if (credential != nullptr)
      request.headers.Set("X-Serverless-Authorization", "Bearer " + credential->token);
  }

  // Google's front end refuses with a web page: for a bad token, a missing service or closed ingress.
  [[nodiscard]] Result<Response> Interpret(Response response) const override {
    const bool refused = response.status == 401 || response.status == 403 || response.status == 404;
    if (!refused || !response.headers.Get("Content-Type").starts_with("text/html")) return response;
    return PlatformFailure(
        "Cloud Run", response.status,
        "check the URL, the service's ingress, and that the gateway has roles/run.invoker");
  }

 private:
  std::string audience_;
};

}  // namespace

NewProvider CloudRun(const Url& url, const EndpointAuth& auth) {
  const std::string origin = (url.tls ? "https://" : "http://") + url.Authority();
  const std::string& audience = auth.audience.empty() ? origin : auth.audience;
  return {std::make_unique<CloudRunService>(auth.anonymous ? "" : audience)};
}

}  // namespace spillway::net
