#pragma once

#include <memory>
#include <string>

#include "lib/api/endpoint_auth.h"
#include "lib/net/http_client.h"

namespace spillway::net {

// Where a serverless endpoint is, and how it is called.
struct Access {
  std::string provider = "Http";  // As a CapacityPool names it.
  std::string url;
  EndpointAuth auth;

  bool operator==(const Access&) const = default;
};

// A serverless endpoint. Each provider's way of wrapping and signing a call stays behind this interface: the
// caller gives the request that a replica would get, and the receiver gets the answer that one would give.
// Throttling is status 429 on every platform. Any other refusal by the platform is an Error, since the
// request is not to blame and may be tried elsewhere. Calls in progress outlive the Function.
class Function {
 public:
  struct State;

  // Starts to fetch the credentials that the provider needs, if any, and keeps them fresh.
  static Result<Function> At(EventLoop& loop, const Access& access);

  // Whether the Secret that `auth.header` names can be read, if it names one.
  [[nodiscard]] bool HasItsSecret() const;

  // Like HttpClient::Send. A call that is made before the first credentials have arrived waits for them.
  Call Send(const RequestView& request, Seconds timeout, std::shared_ptr<Receiver> receiver);
  Call Send(Request request, Seconds timeout, HttpClient::Done done);

 private:
  explicit Function(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace spillway::net
