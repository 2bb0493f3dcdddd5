#include "lib/workload/grpc_samples.h"

#include "lib/net/grpc.h"
#include "lib/protocols/grpc/methods.h"

namespace spillway {

void SendByGrpc(net::Request& request) {
  request.carriage.is_grpc = true;
  request.headers.Set("Content-Type", net::kGrpcContentType);
}

Result<std::string> AsGrpcSample(std::string_view sample, std::string_view path, std::string_view model) {
  const auto query = protocols::OpenInference().Read({.target = path, .body = {.bytes = sample}}, model);
  if (!query.ok()) return query.error();
  Result<std::optional<protocols::Body>> body =
      (*query)->TranslateRequest({.client_model = model, .server_model = model, .over_grpc = true});
  if (!body.ok()) return body.error();
  if (!*body) return Fail("{} has no form in gRPC", path);
  return std::move((*body)->bytes);
}

std::string TextOf(const net::Response& response) {
  if (!response.is_grpc()) return response.body;
  if (response.status != 200) return net::MessageIn(response.trailers);
  const std::string_view model = protocols::ModelInGrpc(protocols::kModelInfer, response.body);
  const protocols::Protocol& protocol = protocols::OpenInference();
  const std::string path = protocol.InferencePath("m");
  const auto query = protocol.Read({.target = path, .body = {.bytes = "{}"}}, "m");
  const std::optional<protocols::Body> json = (*query)->TranslateReply(
      {.bytes = response.body, .is_grpc = true}, {.client_model = model, .server_model = model});
  return json ? json->bytes : "(not an inference's answer)";
}

}  // namespace spillway
