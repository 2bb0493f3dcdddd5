#include "gateway/model_router.h"

#include <set>

#include "gateway/admission.h"
#include "lib/net/grpc.h"
#include "lib/protocols/grpc/methods.h"
#include "lib/protocols/json_text.h"
#include "lib/protocols/model_path.h"
#include "lib/text/url.h"

namespace spillway::gateway {
namespace {

constexpr std::string_view kModelHeader = "Spillway-Model";
// Open Inference and KServe V1 name the model after one of these.
constexpr std::array<std::string_view, 2> kModelPaths = {"/v2/models/", "/v1/models/"};
constexpr size_t kLongestModelName = 253;
// Each waiting request holds a connection, and one overloaded service may have 20,000 of them.
constexpr size_t kMaxConnections = 131'072;

// The protocol in whose form to refuse a request, before its service is known.
const protocols::Protocol& LikelyProtocol(std::string_view target) {
  if (target.starts_with("/v2")) return protocols::OpenInference();
  return target.starts_with(kModelPaths[1]) ? protocols::KServeV1() : protocols::OpenAi();
}

// The value of the form field `model`, as OpenAI's clients send it with a file.
std::string_view ModelInForm(std::string_view body) {
  const size_t value = body.find("\r\n\r\n", body.find("; name=\"model\""));
  if (value == std::string_view::npos) return "";
  body.remove_prefix(value + 4);
  return body.substr(0, body.find("\r\n"));
}

std::optional<net::Response> OwnGrpcAnswer(std::string_view method) {
  if (method == protocols::kServerMetadata) return net::GrpcAnswer(protocols::BodyThatNames("spillway"));
  const protocols::Purpose purpose = protocols::MethodAt(method).purpose;
  const bool asks_health =
      purpose == protocols::Purpose::kLiveness || purpose == protocols::Purpose::kReadiness;
  if (!asks_health || method == protocols::kModelReady) return std::nullopt;
  return net::GrpcAnswer(protocols::GrpcHealthBody(method, true));
}

net::Response JsonResponse(const Json& body) {
  return {.headers = {{"Content-Type", "application/json"}}, .body = Dump(body)};
}

}  // namespace

Result<> ModelRouter::Listen(net::ServerOptions options) {
  options.max_connections = kMaxConnections;
  options.awaited = AwaitedFor;
  options.refuse = [](const Error& error) { return ErrorResponse(protocols::OpenInference(), error); };
  auto server =
      net::HttpServer::Listen(loop_, std::move(options), std::bind_front(&ModelRouter::Accept, this));
  if (!server.ok()) return server.error();
  server_ = *std::move(server);
  return {};
}

void ModelRouter::Add(const InferenceService& service, net::HttpServer::Entrance entrance) {
  Target& target = targets_[service.name];
  target.models = service.adapters;
  target.models.push_back(service.model_name);
  target.protocol = &protocols::ProtocolNamed(service.protocol);
  target.is_listed = service.gateway.api_keys.empty();
  target.max_body_bytes = static_cast<size_t>(service.gateway.max_body_bytes);
  target.buffers->limit = static_cast<size_t>(service.gateway.max_buffered_bytes);
  target.entrance = std::move(entrance);
  Index();
}

void ModelRouter::Remove(const std::string& service) {
  targets_.erase(service);
  Index();
}

void ModelRouter::Drain(std::function<void()> done) {
  health_watchers_.Dismiss();
  server_->Drain(std::move(done));
}

void ModelRouter::Index() {
  owners_.clear();
  net::ServerOptions limits;
  for (const auto& [service, target] : targets_) {
    for (const std::string& model : std::set(target.models.begin(), target.models.end()))
      owners_.emplace(model, service);
    limits.max_body_bytes = std::max(limits.max_body_bytes, target.max_body_bytes);
    limits.max_buffered_bytes = std::max(limits.max_buffered_bytes, target.buffers->limit);
  }
  server_->SetByteLimits(limits.max_body_bytes, limits.max_buffered_bytes);
}

void ModelRouter::Accept(net::Request request, net::Responder responder) {
  if (WatchesHealth(request) && !request.headers.Find(kModelHeader))
    return health_watchers_.Add(std::move(responder), true);
  if (std::optional<net::Response> own = OwnAnswer(request)) return responder.Send(*std::move(own));
  const Result<Target*> found = TargetOf(request);
  if (!found.ok()) return responder.Send(ErrorResponse(LikelyProtocol(request.target), found.error()));
  const Target& target = **found;
  if (const Result<> counted = responder.CountAgainst(target.buffers); !counted.ok())
    return responder.Send(ErrorResponse(*target.protocol, counted.error()));
  target.entrance.HandOver(loop_, std::move(request), std::move(responder));
}

// Answers the requests that are about the server, and name no model.
std::optional<net::Response> ModelRouter::OwnAnswer(const net::Request& request) const {
  if (request.headers.Find(kModelHeader)) return std::nullopt;
  if (request.carriage.is_grpc) return OwnGrpcAnswer(request.target);
  const std::string_view path = protocols::PathOf(request.target);
  if (path == "/health" || path == "/v2/health/live" || path == "/v2/health/ready")
    return JsonResponse({{"live", true}, {"ready", true}});
  if (path == "/v2")
    return JsonResponse({{"name", "spillway"}, {"version", ""}, {"extensions", Json::array()}});
  if (path != "/v1/models" && path != "/v2/repository/index") return std::nullopt;

  Json index = Json::array();
  Json list = {{"object", "list"}, {"data", Json::array()}, {"models", Json::array()}};
  for (const auto& [service, target] : targets_) {
    if (!target.is_listed) continue;
    for (const std::string& model : target.models) {
      if (target.protocol == &protocols::OpenInference())
        index.push_back({{"name", model}, {"state", "READY"}});
      if (target.protocol == &protocols::KServeV1()) list["models"].push_back(model);
      if (target.protocol == &protocols::OpenAi()) {
        list["data"].push_back(
            {{"id", model}, {"object", "model"}, {"created", 0}, {"owned_by", "spillway"}});
      }
    }
  }
  return JsonResponse(path == "/v1/models" ? list : index);
}

// Returns an empty name if the request has none.
std::string ModelRouter::ModelIn(const net::Request& request) const {
  if (const std::optional<std::string_view> named = request.headers.Find(kModelHeader))
    return std::string(*named);
  if (request.carriage.is_grpc) return std::string(protocols::ModelInGrpc(request.target, request.body));
  const std::string_view path = protocols::PathOf(request.target);
  for (const std::string_view prefix : kModelPaths) {
    if (!path.starts_with(prefix)) continue;
    // A name may have slashes and colons, as the rest of the path does, so the longest that is served wins.
    std::string name = PercentDecode(path.substr(prefix.size(), 3 * (kLongestModelName + 1)));
    while (!owners_.contains(name) && name.find_first_of("/:") != std::string::npos)
      name.resize(name.find_last_of("/:"));
    return name;
  }
  if (request.headers.Get("Content-Type").starts_with("multipart/form-data"))
    return std::string(ModelInForm(request.body));
  return protocols::Unquote(protocols::FieldOf(request.body, "model")).value_or("");
}

Result<ModelRouter::Target*> ModelRouter::TargetOf(const net::Request& request) {
  const std::string model = ModelIn(request);
  if (model.empty()) {
    return Error{.message = std::format(
                     "name a model in the path, in an uncompressed body, or in the header {}", kModelHeader),
                 .code = 400};
  }
  const auto [first, last] = owners_.equal_range(model);
  if (first == last)
    return Error{.message = std::format("there is no model '{}' here", model.substr(0, 200)), .code = 404};
  if (std::next(first) != last) {
    return Error{
        .message = std::format("services {} and {} both have a model '{}'; call one at its own address",
                               first->second, std::next(first)->second, model),
        .code = 409};
  }
  return &targets_.at(first->second);
}

}  // namespace spillway::gateway
