// The Open Inference Protocol (KServe's V2) over REST, with Triton's binary tensor extension, and over gRPC.

#include <algorithm>

#include "lib/protocols/grpc/methods.h"

#include "lib/protocols/model_path.h"
#include "lib/protocols/open_inference/queries.h"

#include "lib/text/url.h"

namespace spillway::protocols {
namespace {

constexpr std::string_view kModels = "/v2/models/";
constexpr std::string_view kVersions = "/versions/";

// A request that is not read, but whose reply names the model in the field `key`.
class NamedReply final : public Query {
 public:
  explicit NamedReply(std::string_view key) { model_field = key; }

  [[nodiscard]] std::optional<Body> TranslateReply(BodyView reply,
                                                   const Translation& translation) const override {
    return Renamed(reply, model_field, translation);
  }
};

// `after_model` is what follows the model in the path: any version, and then "/infer", "/ready", nothing, or
// an extension's own action.
Result<std::unique_ptr<Query>> ReadAction(const Incoming& request, std::string_view after_model) {
  Asked asked{.target = request.target};
  std::string_view action = after_model;
  if (after_model.starts_with(kVersions)) {
    action.remove_prefix(std::min(after_model.find('/', kVersions.size()), after_model.size()));
    asked.version = PercentDecode(
        after_model.substr(kVersions.size(), action.data() - after_model.data() - kVersions.size()));
  }
  // A JSON length of zero means that the whole body is one raw tensor.
  if (request.method == "POST" && action == "/infer" && request.body.json_length != 0U) {
    Result<TensorMessage> message = ReadTensorMessage(request.body, "inputs");
    if (!message.ok()) return message.error();
    return InferenceQuery(std::move(asked), *std::move(message));
  }
  if (request.method == "GET" && (action.empty() || action == "/ready"))
    return MetadataQuery(std::move(asked), action.empty() ? Metadata::kOfModel : Metadata::kReadiness);
  std::unique_ptr<Query> query =
      std::make_unique<NamedReply>(request.method == "POST" ? "model_name" : "name");
  query->target = request.target;
  if (request.method != "POST") query->purpose = Purpose::kMetadata;
  query->repeatable = action == "/infer" || action == "/generate" || action == "/generate_stream";
  return query;
}

class OpenInferenceProtocol final : public Protocol {
 public:
  [[nodiscard]] std::string InferencePath(std::string_view model) const override {
    return ModelPath(model, "", "/infer");
  }
  [[nodiscard]] std::string ReadyPath(std::string_view model) const override {
    return ModelPath(model, "", "/ready");
  }

 private:
  [[nodiscard]] Result<std::unique_ptr<Query>> ReadRest(const Incoming& request,
                                                        std::string_view model) const override {
    const std::string_view path = PathOf(request.target);
    if (path == "/v2" && request.method == "GET")
      return MetadataQuery({.target = request.target}, Metadata::kOfServer);
    if (!path.starts_with(kModels)) {
      std::unique_ptr<Query> query = PassThrough(request);
      if (path == "/v2/health/live") query->purpose = Purpose::kLiveness;
      if (path == "/v2/health/ready") query->purpose = Purpose::kReadiness;
      return query;
    }

    const Result<std::string_view> named = MatchModel(path.substr(kModels.size()), model);
    if (!named.ok()) return named.error();
    const std::string_view after_model = path.substr(kModels.size() + named->size());
    if (after_model.starts_with(':')) return NoSuchModel(path.substr(kModels.size()), model);
    Result<std::unique_ptr<Query>> query = ReadAction(request, after_model);
    if (!query.ok()) return query;
    (*query)->model_in_target = *named;
    // Only a server knows which versions there are.
    if (after_model == "/ready") (*query)->purpose = Purpose::kReadiness;
    return query;
  }

  [[nodiscard]] Result<std::unique_ptr<Query>> ReadGrpc(const Incoming& request,
                                                        std::string_view model) const override {
    const std::string_view target = request.target;
    Asked asked{.target = target, .by_grpc = true};
    if (target == kServerMetadata) return MetadataQuery(std::move(asked), Metadata::kOfServer);
    if (target != kModelInfer && target != kModelMetadata && target != kModelReady)
      return PassThroughGrpc(request);

    Result<TensorMessage> message = ReadTensorMessage(request.body, "inputs");  // All three start alike.
    if (!message.ok()) return message.error();
    if (message->grpc->model != model) return NoSuchModel(message->grpc->model, model);
    asked.version = message->grpc->version;
    // A REST server gets the version in a path.
    if (ClimbsUp(asked.version)) return Error{.message = "the version must have no '..' in it", .code = 400};
    if (target == kModelInfer) return InferenceQuery(std::move(asked), *std::move(message));
    const bool is_health_check = target == kModelReady && asked.version.empty();
    std::unique_ptr<Query> query =
        MetadataQuery(std::move(asked), target == kModelReady ? Metadata::kReadiness : Metadata::kOfModel);
    if (is_health_check) query->purpose = Purpose::kReadiness;
    return query;
  }
};

}  // namespace

std::string ModelPath(std::string_view model, std::string_view version, std::string_view action) {
  std::string path = std::string(kModels).append(EscapePath(model));
  if (!version.empty()) path.append(kVersions).append(PercentEncode(version));
  return path.append(action);
}

std::optional<Body> Renamed(BodyView reply, std::string_view key, const Translation& translation) {
  if (!translation.Renames() || reply.json_length > reply.bytes.size()) return std::nullopt;
  const std::string_view json = reply.bytes.substr(0, reply.json_length.value_or(reply.bytes.size()));
  std::optional<std::string> renamed = ReplaceField(json, key, translation.client_model);
  if (!renamed) return std::nullopt;
  const std::optional<size_t> json_length = reply.json_length ? std::optional(renamed->size()) : std::nullopt;
  renamed->append(reply.bytes.substr(json.size()));
  return Body{.bytes = *std::move(renamed), .json_length = json_length};
}

const Protocol& OpenInference() {
  static const OpenInferenceProtocol kProtocol;
  return kProtocol;
}

}  // namespace spillway::protocols
