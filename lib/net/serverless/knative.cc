// A Knative Service, at its `status.address.url`. Its ingress routes by the Host header.

#include "lib/net/serverless/provider.h"

namespace spillway::net {
namespace {

class KnativeService final : public Provider {
 public:
  [[nodiscard]] Result<Response> Interpret(Response response) const override {
    // Both Knative's activator and its queue proxy report overload with this text.
    if (response.status == 503 && response.body.starts_with("pending request queue full"))
      response.status = 429;
    if (response.status == 404 && response.body.empty())
      return PlatformFailure("Knative's ingress", 404, "the URL must be the Service's status.address.url");
    return response;
  }
};

}  // namespace

NewProvider Knative() { return {std::make_unique<KnativeService>()}; }

}  // namespace spillway::net
