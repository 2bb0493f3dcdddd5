#include "lib/protocols/protocol.h"

#include "lib/api/json.h"
#include "lib/protocols/grpc/methods.h"
#include "lib/protocols/json_text.h"
#include "lib/protocols/model_path.h"

namespace spillway::protocols {

std::string Query::Target(const Translation& translation) const {
  const std::string_view server_model = translation.server_model;
  std::string renamed(target);
  if (!model_in_target.empty() && model_in_target != server_model) {
    renamed.replace(model_in_target.data() - target.data(), model_in_target.size(), EscapePath(server_model));
  }
  return renamed;
}

Result<std::optional<Body>> Query::TranslateRequest(const Translation& /*translation*/) const { return {}; }

std::optional<Body> Query::TranslateReply(BodyView /*reply*/, const Translation& /*translation*/) const {
  return std::nullopt;
}

Json Query::Substance(BodyView reply) const {
  Json json = Json::parse(reply.bytes, nullptr, /*allow_exceptions=*/false);
  if (!json.is_object()) return json;
  for (const char* key : {"id", "request_id", "created", "usage", "model", "model_name"}) json.erase(key);
  return json;
}

Result<Body> Query::Merge(Queries /*members*/, const Translation& /*translation*/) const {
  return Fail("requests to {} cannot be merged", target);
}

Result<Parts> Query::Split(Queries /*members*/, BodyView /*reply*/,
                           const Translation& /*translation*/) const {
  return Fail("replies from {} cannot be split", target);
}

std::unique_ptr<Query> PassThrough(const Incoming& request) {
  auto query = std::make_unique<Query>();
  query->target = request.target;
  if (request.method == "GET" || request.method == "HEAD") query->purpose = Purpose::kMetadata;
  return query;
}

std::optional<Body> RenameModel(std::string_view json, std::string_view model,
                                const Translation& translation) {
  std::optional<std::string> renamed =
      translation.Renames() ? ReplaceField(json, "model", model) : std::nullopt;
  return renamed ? std::optional(Body{.bytes = *std::move(renamed)}) : std::nullopt;
}

size_t TotalRows(Queries members) {
  size_t rows = 0;
  for (const Query* member : members) rows += member->rows;
  return rows;
}

Result<std::unique_ptr<Query>> Protocol::ReadGrpc(const Incoming& request, std::string_view /*model*/) const {
  return PassThroughGrpc(request);
}

std::string Protocol::ErrorBody(const Error& error) const { return Dump({{"error", error.message}}); }

std::string Protocol::HealthBody(Purpose purpose, bool healthy, std::string_view model) const {
  return Dump(purpose == Purpose::kLiveness ? Json{{"live", healthy}}
                                            : Json{{"name", model}, {"ready", healthy}});
}

const Protocol& ProtocolNamed(std::string_view name) {
  if (name == "OpenInference") return OpenInference();
  if (name == "KServeV1") return KServeV1();
  if (name == "OpenAI") return OpenAi();
  return PlainHttp();
}

}  // namespace spillway::protocols
