#include "gateway/exchange.h"

#include "lib/protocols/json_text.h"

namespace spillway::gateway {

protocols::Incoming Exchange::AsIncoming() const {
  return {.method = request.method,
          .target = request.target,
          .body = {.bytes = request.body, .json_length = json_length, .is_grpc = is_grpc()}};
}

std::shared_ptr<Exchange> OwnExchange(net::Request request, std::optional<size_t> json_length,
                                      const protocols::Protocol& protocol, std::string_view model) {
  auto exchange = std::make_shared<Exchange>();
  exchange->request = std::move(request);
  exchange->protocol = &protocol;
  exchange->json_length = json_length;
  exchange->repeatable = exchange->abandoned = true;
  const protocols::Incoming incoming = exchange->AsIncoming();
  Result<std::unique_ptr<protocols::Query>> query = protocol.Read(incoming, model);
  exchange->query = query.ok() ? *std::move(query) : protocols::PassThrough(incoming);
  return exchange;
}

protocols::BodyView ViewOf(const net::Response& response) {
  const std::optional<std::string_view> length = response.headers.Find(protocols::kJsonLengthHeader);
  return {.bytes = response.body,
          .json_length = length ? protocols::ReadNumber<size_t>(*length) : std::nullopt,
          .is_grpc = response.is_grpc()};
}

void LabelBody(std::optional<size_t> json_length, net::Headers& headers) {
  headers.Add("Content-Type", json_length ? "application/octet-stream" : "application/json");
  if (json_length) headers.Add(protocols::kJsonLengthHeader, std::to_string(*json_length));
}

net::Response ErrorResponse(const protocols::Protocol& protocol, const Error& error) {
  net::Response response{.status = error.code,
                         .headers = {{"Content-Type", "application/json"}},
                         .body = protocol.ErrorBody(error)};
  if (error.code == 429) response.headers.Add("Retry-After", "1");
  if (error.code == 401) response.headers.Add("WWW-Authenticate", "Bearer");
  return response;
}

}  // namespace spillway::gateway
