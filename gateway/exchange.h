#pragma once

#include <memory>
#include <optional>

#include "gateway/caller.h"
#include "lib/net/responder.h"
#include "lib/protocols/protocol.h"

namespace spillway::gateway {

struct Destination;
class Relay;

// One client's request, from its arrival to its answer. It never moves, as `query` points into it.
struct Exchange {
  RequestId id = 0;
  TimePoint arrived;
  net::Request request;
  net::Responder responder;
  const protocols::Protocol* protocol = nullptr;

  bool may_have_run = false;  // True if it was forwarded to a gateway that then failed.

  std::string key_name;  // The name of its API key, if the gateway checks those.

  // Set on admission.
  std::unique_ptr<protocols::Query> query;
  std::optional<size_t> json_length;  // The length of the JSON before any binary tensors.
  Identity identity;
  bool repeatable = false;
  bool bulk = false;
  bool wants_gzip = false;
  double max_call_bytes = kUnlimited;  // The most that it and those merged with it may have.
  std::optional<Side> side;            // Set if the client has picked a revision.
  std::shared_ptr<const Work> work;    // Set if `query` has a prompt.

  // Set by the latest call.
  int calls = 0;
  bool was_merged = false;
  std::shared_ptr<Destination> destination;
  net::Response reply;
  TimePoint first_token = kNever;
  int output_tokens = 0;  // For each choice.

  std::weak_ptr<Relay> relay;  // The call to stop if the client leaves.
  bool streamed = false;       // The answer has begun, so no other can be given.
  bool abandoned = false;      // True once the client has gone, or if there is none.

  [[nodiscard]] bool is_grpc() const { return request.carriage.is_grpc; }
  [[nodiscard]] bool is_open() const { return request.carriage.rest != nullptr; }
  [[nodiscard]] protocols::Incoming AsIncoming() const;
};

protocols::BodyView ViewOf(const net::Response& response);
// Adds the headers that say what a REST body is: JSON, or JSON of `json_length` and binary tensors.
void LabelBody(std::optional<size_t> json_length, net::Headers& headers);

using Exchanges = std::vector<std::shared_ptr<Exchange>>;

// Returns an exchange for a request that the gateway itself makes, with no client. `model` is the name that
// the request's target and body use for the model.
std::shared_ptr<Exchange> OwnExchange(net::Request request, std::optional<size_t> json_length,
                                      const protocols::Protocol& protocol, std::string_view model);

// An error in the protocol's own form. A gRPC client's connection turns it into a status.
net::Response ErrorResponse(const protocols::Protocol& protocol, const Error& error);

}  // namespace spillway::gateway
