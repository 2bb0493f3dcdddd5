// Requests for a server's or a model's metadata, and for the readiness of one version of a model.

#include "lib/protocols/grpc/methods.h"
#include "lib/protocols/grpc/protobuf.h"
#include "lib/protocols/open_inference/queries.h"
#include "lib/text/grpc_framing.h"

namespace spillway::protocols {
namespace {

// How a field of a metadata message is written in JSON.
enum class Form : uint8_t { kText, kTexts, kNumbers, kTensors, kProperties };

// A message's fields, which are numbered from 1.
using Schema = std::span<const std::pair<const char*, Form>>;

constexpr std::pair<const char*, Form> kOfServer[] = {
    {"name", Form::kText}, {"version", Form::kText}, {"extensions", Form::kTexts}};
constexpr std::pair<const char*, Form> kOfModel[] = {
    {"name", Form::kText},      {"versions", Form::kTexts},  {"platform", Form::kText},
    {"inputs", Form::kTensors}, {"outputs", Form::kTensors}, {"properties", Form::kProperties}};
constexpr std::pair<const char*, Form> kOfTensor[] = {
    {"name", Form::kText}, {"datatype", Form::kText}, {"shape", Form::kNumbers}};

Json ToJson(std::string_view message, Schema schema) {
  Json json;
  for (const auto& [key, form] : schema) {
    if (form != Form::kProperties) json[key] = form == Form::kText ? Json("") : Json::array();
  }
  for (ProtoReader reader(message); const std::optional<ProtoField> field = reader.Next();) {
    if (field->number > schema.size()) continue;
    const auto& [key, form] = schema[field->number - 1];
    std::string_view bytes = field->bytes;
    if (form == Form::kText) json[key] = bytes;
    if (form == Form::kTexts) json[key].push_back(bytes);
    if (form == Form::kTensors) json[key].push_back(ToJson(bytes, kOfTensor));
    // MLServer has messages in place of these texts, and those start with a control character.
    if (form == Form::kProperties && BytesAt(bytes, 2) >= " ")
      json[key][BytesAt(bytes, 1)] = BytesAt(bytes, 2);
    if (form != Form::kNumbers) continue;
    while (const std::optional<uint64_t> size = TakeVarint(bytes))
      json[key].push_back(static_cast<int64_t>(*size));
  }
  return json;
}

std::string ToProtobuf(const Json& json, Schema schema) {
  std::string message;
  for (uint32_t number = 1; number <= schema.size() && json.is_object(); ++number) {
    const auto& [key, form] = schema[number - 1];
    const Json values = json.value(key, Json());
    for (const auto& [name, value] : values.items()) {
      if (form == Form::kTensors) AppendBytesField(message, number, ToProtobuf(value, kOfTensor));
      if (form == Form::kNumbers && value.is_number_integer())
        AppendVarintField(message, number, value.get<uint64_t>());
      if (!value.is_string()) continue;
      if (form == Form::kText || form == Form::kTexts)
        AppendBytesField(message, number, value.get<std::string>());
      if (form != Form::kProperties) continue;
      std::string entry;
      AppendBytesField(entry, 1, name);
      AppendBytesField(entry, 2, value.get<std::string>());
      AppendBytesField(message, number, entry);
    }
  }
  return message;
}

class MetadataRequest final : public Query {
 public:
  MetadataRequest(Asked asked, Metadata kind) : asked_(std::move(asked)), kind_(kind) {
    target = asked_.target;
    purpose = Purpose::kMetadata;
    repeatable = true;
    wires = Wires::kBoth;
    asks_if_ready = kind == Metadata::kReadiness;
    if (kind != Metadata::kOfServer) model_field = "name";
  }

  [[nodiscard]] std::string Target(const Translation& translation) const override {
    if (!asked_.by_grpc && !translation.over_grpc) return Query::Target(translation);
    if (kind_ == Metadata::kOfServer) return std::string(translation.over_grpc ? kServerMetadata : "/v2");
    if (translation.over_grpc) return std::string(asks_if_ready ? kModelReady : kModelMetadata);
    return ModelPath(translation.server_model, asked_.version, asks_if_ready ? "/ready" : "");
  }

  [[nodiscard]] Result<std::optional<Body>> TranslateRequest(const Translation& translation) const override {
    if (!translation.over_grpc) return asked_.by_grpc ? std::optional(Body()) : std::nullopt;
    return std::optional(Body{.bytes = kind_ == Metadata::kOfServer
                                           ? Framed("")
                                           : BodyThatNames(translation.server_model, asked_.version),
                              .is_grpc = true});
  }

  [[nodiscard]] std::optional<Body> TranslateReply(BodyView reply,
                                                   const Translation& translation) const override {
    const bool is_of_model = kind_ == Metadata::kOfModel;
    if (asked_.by_grpc == reply.is_grpc) {
      if (!reply.is_grpc)
        return model_field.empty() ? std::nullopt : Renamed(reply, model_field, translation);
      return is_of_model ? RenamedGrpc(reply.bytes, translation.server_model, translation.client_model)
                         : std::nullopt;
    }
    const Schema schema = is_of_model ? Schema(kOfModel) : Schema(kOfServer);
    Json json = reply.is_grpc ? ToJson(OnlyMessage(reply.bytes).value_or(""), schema)
                              : Json::parse(reply.bytes, nullptr, false);
    if (!json.is_object()) return std::nullopt;
    if (is_of_model) json["name"] = translation.client_model;
    return Body{.bytes = asked_.by_grpc ? Framed(ToProtobuf(json, schema)) : Dump(json),
                .is_grpc = asked_.by_grpc};
  }

  [[nodiscard]] bool NeedsWholeReply() const override { return true; }

 private:
  Asked asked_;
  Metadata kind_;
};

}  // namespace

std::unique_ptr<Query> MetadataQuery(Asked asked, Metadata kind) {
  return std::make_unique<MetadataRequest>(std::move(asked), kind);
}

}  // namespace spillway::protocols
