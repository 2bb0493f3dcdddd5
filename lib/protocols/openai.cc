// OpenAI's API. Embeddings merge; completions and the rest go alone.

#include <algorithm>
#include <array>
#include <cstring>

#include "lib/api/json.h"
#include "lib/protocols/json_text.h"
#include "lib/protocols/model_path.h"
#include "lib/protocols/protocol.h"
#include "lib/protocols/replies.h"
#include "lib/text/encodings.h"
#include "lib/text/url.h"

namespace spillway::protocols {
namespace {

// The ends of the paths that only run a model. Others may store something, such as a file or an adapter.
constexpr std::array kInferences{"/embeddings",   "/completions", "/responses", "/messages",
                                 "/rerank",       "/score",       "/classify",  "/pooling",
                                 "/tokenize",     "/moderations", "/speech",    "/transcriptions",
                                 "/translations", "/generations"};

// OpenAI's own clients ask for embeddings as 32-bit floats in base64.
void DecodeEmbedding(Json& embedding) {
  const std::optional<std::string> bytes =
      embedding.is_string() ? DecodeBase64(embedding.get<std::string>()) : std::nullopt;
  if (!bytes || bytes->empty() || bytes->size() % sizeof(float) != 0) return;
  std::vector<float> numbers(bytes->size() / sizeof(float));
  std::memcpy(numbers.data(), bytes->data(), bytes->size());
  embedding = numbers;
}

// A request that names its model in its body, as its reply does.
class Completion : public Query {
 public:
  explicit Completion(std::string_view body) : body_(body) { model_field = "model"; }

  [[nodiscard]] Result<std::optional<Body>> TranslateRequest(const Translation& translation) const override {
    return RenameModel(body_, translation.server_model, translation);
  }

  [[nodiscard]] std::optional<Body> TranslateReply(BodyView reply,
                                                   const Translation& translation) const override {
    return RenameModel(reply.bytes, translation.client_model, translation);
  }

 private:
  std::string_view body_;
};

// The reply to a call for embeddings. A list of `fields` has a comma before each.
struct EmbeddingList {
  struct Item {
    std::optional<size_t> index;
    std::string fields;
  };

  void ReadField(std::string_view key, JsonValue& value) {
    if (key == "data") {
      value.EachItem([this](JsonValue& item) { ReadItem(item); });
    } else if (key == "usage") {
      value.EachField(
          [this](std::string_view name, JsonValue& count) { usage.emplace_back(name, count.Text()); });
    } else if (key != "model") {
      AppendField(fields, key, value.Text());
    }
  }

  void ReadItem(JsonValue& json) {
    Item& item = items.emplace_back();
    json.EachField([&](std::string_view key, JsonValue& value) {
      if (key == "index") {
        item.index = ReadNumber<size_t>(value.Text());
      } else {
        AppendField(item.fields, key, value.Text());
      }
    });
  }

  // Returns false unless the indexes are each of 0 to `rows` - 1.
  bool PutInOrder(size_t rows) {
    std::ranges::sort(items, {}, &Item::index);
    size_t next = 0;
    return items.size() == rows &&
           std::ranges::all_of(items, [&](const Item& item) { return item.index == next++; });
  }

  // The part of each count that lies between two fractions of it. Adjoining parts add up to the whole.
  [[nodiscard]] std::string UsageBetween(double from, double to) const {
    std::string json;
    for (const auto& [name, text] : usage) {
      if (const std::optional<uint32_t> total = ReadNumber<uint32_t>(text)) {
        AppendField(json, name, std::to_string(std::llround(*total * to) - std::llround(*total * from)));
      }
    }
    return json.empty() ? "" : R"(,"usage":{)" + json.substr(1) + "}";
  }

  std::vector<Item> items;
  std::vector<std::pair<std::string_view, std::string_view>> usage;
  std::string fields;
};

class Embeddings final : public Completion {
 public:
  explicit Embeddings(const Incoming& request) : Completion(request.body.bytes) {
    merge_key = request.target;
  }

  // Called for each field of the request but the model.
  void ReadField(std::string_view key, JsonValue& value) {
    if (key != "input") {
      if (!AppendFieldWithin(kMaxOptionBytes, options_, key, value.Text())) has_all_options_ = false;
    } else if (++lists_ == 1) {
      input_ = value.Text();
    }
  }

  // Input is a text, texts, the tokens of one text, or those of several.
  void ReadInput() {
    merging = Merging::kNotWholeRows;
    if (lists_ != 1 || !has_all_options_ || (input_[0] != '"' && input_[0] != '[')) return;
    const std::string_view inside = Inside(input_);
    if (inside.empty()) return;
    const bool is_list = input_[0] == '[' && (inside[0] == '"' || inside[0] == '[');
    items_ = is_list ? inside : input_;
    if (!CountItems()) return;
    merging = Merging::kPossible;
    merge_key.append(" ").append(items_, 0, 1).append(options_);
  }

  [[nodiscard]] Json Substance(BodyView reply) const override {
    Json json = Query::Substance(reply);
    if (!At(json, "/data").is_array()) return json;
    for (Json& item : json["data"]) {
      if (item.contains("embedding")) DecodeEmbedding(item["embedding"]);
    }
    return json;
  }

  [[nodiscard]] bool CouldBeAnswer(BodyView reply) const override {
    return !FieldOf(reply.bytes, "data").empty();
  }

  [[nodiscard]] Result<Body> Merge(Queries members, const Translation& translation) const override {
    std::string json = R"({"model":)" + Dump(translation.server_model) + options_ + R"(,"input":[)";
    for (const Query* member : members) json.append(ItemsOf(member)).append(",");
    json.back() = ']';
    json += '}';
    return Body{.bytes = std::move(json)};
  }

  [[nodiscard]] Result<Parts> Split(Queries members, BodyView reply,
                                    const Translation& translation) const override {
    EmbeddingList list;
    const Result<> read =
        ReadObject(reply.bytes, [&](std::string_view key, JsonValue& value) { list.ReadField(key, value); });
    if (!read.ok()) return read.error();
    if (!list.PutInOrder(TotalRows(members))) {
      return Fail("the reply does not have one embedding for each of the {} inputs", TotalRows(members));
    }

    // The server counts tokens for the whole call, so they are shared out by the inputs' lengths.
    double all_bytes = 0;
    for (const Query* member : members) all_bytes += static_cast<double>(ItemsOf(member).size());
    double bytes_before = 0;
    const std::string head = R"({"model":)" + Dump(translation.client_model) + list.fields + R"(,"data":[)";
    auto item = list.items.begin();
    Parts parts;
    AppendExtras(parts.extras, list.fields);
    for (const Query* member : members) {
      std::string json = head;
      for (int row = 0; row < member->rows; ++row, ++item) {
        json.append(R"({"index":)").append(std::to_string(row)).append(item->fields).append("},");
      }
      json.back() = ']';
      const double from = bytes_before / all_bytes;
      bytes_before += static_cast<double>(ItemsOf(member).size());
      json.append(list.UsageBetween(from, bytes_before / all_bytes)).append("}");
      parts.bodies.push_back({.bytes = std::move(json)});
    }
    return parts;
  }

 private:
  static std::string_view ItemsOf(const Query* member) {
    return static_cast<const Embeddings*>(member)->items_;
  }

  // Returns false unless the items are all strings, or all flat arrays of numbers.
  bool CountItems() {
    int count = 0;
    for (std::string_view rest = items_; rest.starts_with(items_[0]);) {
      const size_t size = rest[0] == '"' ? EndOfString(rest, 0) : rest.find_first_of("[]{}\"", 1) + 1;
      if (size == 0 || (rest[0] == '[' && rest[size - 1] != ']')) return false;
      longest_row = std::max(longest_row, size);
      rows = ++count;
      rest = Trim(rest.substr(size));
      if (!rest.starts_with(',')) return rest.empty();
      rest = Trim(rest.substr(1));
    }
    return false;
  }

  std::string_view input_;
  std::string_view items_;  // As they would stand in a list of inputs.
  std::string options_;
  int lists_ = 0;
  bool has_all_options_ = true;
};

// A request for the list of models, or for one model. Clients are shown only the model that the gateway
// serves, under the name that they use for it, and its adapters.
class ModelList final : public Query {
 public:
  explicit ModelList(std::span<const std::string> adapters) : adapters_(adapters.begin(), adapters.end()) {
    purpose = Purpose::kMetadata;
  }

  [[nodiscard]] bool NeedsWholeReply() const override { return true; }

  [[nodiscard]] std::optional<Body> TranslateReply(BodyView reply,
                                                   const Translation& translation) const override {
    const std::string_view list = FieldOf(reply.bytes, "data");
    std::string_view served;  // The first, unless one has the name. Some servers list a file's path.
    const auto is_served = [&](std::string_view model) {
      return FieldOf(model, "id") == Dump(translation.server_model);
    };

    if (!model_in_target.empty()) served = reply.bytes;
    std::string adapters;
    JsonValue(list).EachItem([&](JsonValue& item) {
      const std::string_view model = item.Text();
      if (served.empty() || is_served(model)) served = model;
      if (std::ranges::count(adapters_, Unquote(FieldOf(model, "id"))) > 0)
        adapters.append(",").append(model);
    });
    const std::optional<std::string> renamed = ReplaceField(served, "id", translation.client_model);
    if (!renamed) return std::nullopt;
    return Body{.bytes =
                    list.empty() ? *renamed : Splice(reply.bytes, list, "[" + *renamed + adapters + "]")};
  }

 private:
  std::vector<std::string> adapters_;
};

Result<std::unique_ptr<Query>> ReadPost(const Incoming& request, std::string_view model) {
  const bool embeds = PathOf(request.target).ends_with("/embeddings");
  if (!embeds && !Trim(request.body.bytes).starts_with('{')) return PassThrough(request);  // Such as audio.

  auto embeddings = embeds ? std::make_unique<Embeddings>(request) : nullptr;
  std::string_view asked;
  const Result<> read = ReadObject(request.body.bytes, [&](std::string_view key, JsonValue& value) {
    if (key == "model") {
      asked = value.Text();
    } else if (embeddings) {
      embeddings->ReadField(key, value);
    }
  });
  if (!read.ok()) return read.error();
  if (!asked.empty() && asked != "null") {
    const std::string name = Unquote(asked).value_or(std::string(asked));
    if (name != model) return NoSuchModel(name, model);
  }
  if (!embeddings) return {std::make_unique<Completion>(request.body.bytes)};
  embeddings->ReadInput();
  return {std::move(embeddings)};
}

// Any prefix may precede the API's paths, since KServe serves the API under /openai.
Result<std::unique_ptr<Query>> ReadGet(const Incoming& request, std::string_view model) {
  constexpr std::string_view kModels = "/v1/models/";
  const std::string_view path = PathOf(request.target);
  if (path.find("/models") == std::string_view::npos) return PassThrough(request);
  std::unique_ptr<Query> query = std::make_unique<ModelList>(request.adapters);
  if (const size_t at = path.find(kModels); at != std::string_view::npos && !path.ends_with(kModels)) {
    if (std::ranges::count(request.adapters, PercentDecode(path.substr(at + kModels.size()))) > 0)
      return PassThrough(request);
    const Result<std::string_view> named = MatchModel(path.substr(at + kModels.size()), model);
    if (!named.ok()) return named.error();
    query->model_in_target = *named;
  }
  return query;
}

class OpenAiProtocol final : public Protocol {
 public:
  [[nodiscard]] Result<std::unique_ptr<Query>> ReadRest(const Incoming& request,
                                                        std::string_view model) const override {
    if (request.method != "POST" && request.method != "GET") return PassThrough(request);
    Result<std::unique_ptr<Query>> query =
        request.method == "POST" ? ReadPost(request, model) : ReadGet(request, model);
    if (!query.ok()) return query;
    (*query)->target = request.target;
    (*query)->repeatable = std::ranges::any_of(
        kInferences, [&](std::string_view end) { return PathOf(request.target).ends_with(end); });
    return query;
  }

  [[nodiscard]] std::string ErrorBody(const Error& error) const override {
    std::string_view type = error.code >= 500 ? "server_error" : "invalid_request_error";
    if (error.code == 429) type = "rate_limit_error";
    const Json code = error.code == 404 ? Json("model_not_found") : Json();
    return Dump(
        {{"error", {{"message", error.message}, {"type", type}, {"param", nullptr}, {"code", code}}}});
  }

  [[nodiscard]] std::string InferencePath(std::string_view /*model*/) const override {
    return "/v1/embeddings";
  }
  [[nodiscard]] std::string ReadyPath(std::string_view /*model*/) const override { return "/v1/models"; }
};

}  // namespace

const Protocol& OpenAi() {
  static const OpenAiProtocol kProtocol;
  return kProtocol;
}

}  // namespace spillway::protocols
