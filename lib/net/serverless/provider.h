#pragma once

#include <memory>
#include <optional>
#include <string>

#include "lib/api/endpoint_auth.h"
#include "lib/net/serverless/identity.h"

namespace spillway::net {

// A request on its way to a platform.
struct Outgoing {
  std::string method;
  std::string target;
  Headers headers;
  std::string_view callers_body;
  std::optional<std::string> own_body;  // If set, sent in place of `callers_body`.

  [[nodiscard]] std::string_view body() const { return own_body ? *own_body : callers_body; }
};

// What one serverless platform does differently from a plain HTTP server. The base class is the provider for
// a plain server.
class Provider {
 public:
  virtual ~Provider() = default;

  // How to get the credential that calls need; empty if they need none.
  [[nodiscard]] virtual Identity::Fetch CredentialSource(EventLoop& /*loop*/) const { return {}; }
  // Wraps and signs a request. `credential` is null if calls need none.
  virtual void Prepare(Outgoing& /*request*/, const Credential* /*credential*/) const {}
  // Whether a successful answer is the model server's own, and so may be passed on as it comes.
  [[nodiscard]] virtual bool Streams() const { return true; }
  // Turns the platform's response into the model server's answer, status 429 for throttling, or an Error if
  // the platform itself failed.
  [[nodiscard]] virtual Result<Response> Interpret(Response response) const { return response; }
};

using NewProvider = Result<std::unique_ptr<Provider>>;

NewProvider AwsLambda(const Url& url, const EndpointAuth& auth);
NewProvider CloudRun(const Url& url, const EndpointAuth& auth);
NewProvider Knative();
NewProvider HostedApi(const Url& url, const EndpointAuth& auth);

// The Error for an answer that came from `platform`, and not from the model server behind it.
Error PlatformFailure(std::string_view platform, int status, std::string_view detail);

}  // namespace spillway::net
