// OpenAI's API, for a service that counts tokens. Nothing is merged, and only routes that are known are
// served: a server's others, such as vLLM's /sleep, may answer without a key.

#include <algorithm>
#include <array>

#include "lib/api/fields.h"
#include "lib/protocols/json_text.h"
#include "lib/protocols/model_path.h"
#include "lib/protocols/prompt.h"
#include "lib/protocols/protocol.h"
#include "lib/text/url.h"

namespace spillway::protocols {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kResponses = "/responses/";
constexpr std::string_view kModels = "/models/";
constexpr int kMostChoices = 128;  // OpenAI's limit.

// Routes that only replicas serve.
constexpr std::array kOtherRoutes{"/embeddings"sv,
                                  "/messages"sv,
                                  "/messages/count_tokens"sv,
                                  "/rerank"sv,
                                  "/score"sv,
                                  "/classify"sv,
                                  "/pooling"sv,
                                  "/tokenize"sv,
                                  "/detokenize"sv,
                                  "/audio/transcriptions"sv,
                                  "/audio/translations"sv,
                                  "/responses/input_tokens"sv};
// The fields that hold the prompt, in the order that chat templates put them.
constexpr std::array kPromptFields{"system"sv,   "instructions"sv, "tools"sv,
                                   "messages"sv, "prompt"sv,       "input"sv};
// Fields that a hosted API would pass over in silence, and so answer another question, or would charge for
// apart from tokens.
constexpr std::array kFieldsForNodes{
    "guided_json"sv,  "guided_regex"sv,       "guided_choice"sv, "guided_grammar"sv, "structured_outputs"sv,
    "grammar"sv,      "json_schema"sv,        "regex"sv,         "ebnf"sv,           "chat_template"sv,
    "lora"sv,         "lora_path"sv,          "background"sv,    "conversation"sv,   "models"sv,
    "service_tier"sv, "web_search_options"sv, "plugins"sv};
constexpr std::array kDefaultValues{"null"sv, "false"sv, R"("auto")"sv, R"("default")"sv};

// A path without what comes before the API's own, such as "/v1" or KServe's "/openai/v1".
std::string_view RouteOf(std::string_view target) {
  constexpr std::string_view kVersion = "/v1/";
  const std::string_view path = PathOf(target);
  const size_t version = path.find(kVersion);
  return version == std::string_view::npos ? path : path.substr(version + kVersion.size() - 1);
}

Error NoSuchRoute(const Incoming& request) {
  return {.message = std::format("a language model's service has no route {} {}", request.method,
                                 EscapePath(PathOf(request.target).substr(0, 200))),
          .code = 404};
}

int CountIn(std::string_view json, int most, int otherwise) {
  const std::optional<double> number = ReadNumber<double>(json);
  return number && *number >= 1 ? static_cast<int>(std::min<double>(*number, most)) : otherwise;
}

bool HasToolsOfTheServer(std::string_view tools) {
  bool found = false;
  JsonValue(tools).EachItem([&](JsonValue& tool) {
    const std::string_view type = FieldOf(tool.Text(), "type");
    found = found || (!type.empty() && type != R"("function")" && type != R"("custom")");
  });
  return found;
}

// Completions take a list of prompts, and answer each.
int PromptsIn(std::string_view prompt) {
  int count = 0;
  JsonValue(prompt).EachItem(
      [&](JsonValue& item) { count += item.Text().find_first_of("\"[") == 0 ? 1 : 0; });
  return std::clamp(count, 1, kMostChoices);
}

// A request that has a model run.
class Generation final : public Query {
 public:
  Generation(AnswerForm form, std::string_view body) : body_(body) {
    prompt_.form = form;
    model_field = "model";
    repeatable = true;
  }

  Result<> Read(const Incoming& request, std::string_view model) {
    prompt_.needs_nodes = prompt_.form == AnswerForm::kOther;
    if (prompt_.needs_nodes && !Trim(body_).starts_with('{')) return {};  // Such as audio.
    Result<> read = ReadObject(body_, [&](std::string_view key, JsonValue& value) {
      // A server would read a key in another spelling, and the gateway would not.
      const bool is_plain =
          std::ranges::none_of(key, [](char c) { return c == '\\' || (c >= 'A' && c <= 'Z'); });
      if (!fields_.insert_or_assign(key, value.Text()).second || !is_plain) prompt_.needs_nodes = true;
    });
    if (!read.ok()) return read;

    if (const std::string_view asked = Field("model"); !asked.empty()) {
      const std::string name = Unquote(asked).value_or(std::string(asked));
      if (name != model && std::ranges::count(request.adapters, name) == 0) return NoSuchModel(name, model);
      if (name != model) prompt_.adapter = name;
    }
    PromptScanner scanner(prompt_.adapter + std::string(Field("cache_salt")), prompt_);
    for (const std::string_view key : kPromptFields) scanner.Add(Field(key));
    ReadOptions();
    return {};
  }

  [[nodiscard]] const Prompt* prompt() const override { return &prompt_; }

  // The body is written anew, so that it names the server's model and no other, even if the client named
  // none.
  [[nodiscard]] Result<std::optional<Body>> TranslateRequest(const Translation& translation) const override {
    const bool is_ready =
        !translation.Renames() && !Field("model").empty() && !prompt_.hides_usage && prompt_.home.empty();
    if (fields_.empty() || is_ready) return {};
    std::string json = R"({"model":)" + Dump(translation.server_model);
    json.reserve(json.size() + body_.size() + kAskForUsage.size());
    std::ignore = ReadObject(body_, [&](std::string_view key, JsonValue& value) {
      if (key == "previous_response_id" && !prompt_.home.empty()) {
        AppendField(json, key, Dump(SplitMark(Unquote(value.Text()).value_or("")).first));
      } else if (key != "model" && (key != "stream_options" || !prompt_.hides_usage)) {
        AppendField(json, key, value.Text());
      }
    });
    if (prompt_.hides_usage) {
      json += kAskForUsage;
      JsonValue(Field("stream_options")).EachField([&](std::string_view key, JsonValue& value) {
        if (key != "include_usage") AppendField(json, key, value.Text());
      });
      json += '}';
    }
    return {Body{.bytes = json + '}'}};
  }

  [[nodiscard]] std::optional<Body> TranslateReply(BodyView reply,
                                                   const Translation& translation) const override {
    return RenameModel(reply.bytes, translation.client_model, translation);
  }

 private:
  static constexpr std::string_view kAskForUsage = R"(,"stream_options":{"include_usage":true)";

  // The text of a field, or nothing if it is absent or null.
  [[nodiscard]] std::string_view Field(std::string_view key) const {
    const auto found = fields_.find(key);
    return found == fields_.end() || found->second == "null" ? "" : found->second;
  }

  void ReadOptions() {
    for (const char* key : {"max_tokens", "max_completion_tokens", "max_output_tokens"})
      prompt_.output_limit = CountIn(Field(key), kMostTokens, prompt_.output_limit);
    prompt_.choices = CountIn(Field("best_of"), kMostChoices, CountIn(Field("n"), kMostChoices, 1)) *
                      PromptsIn(Field("prompt"));
    prompt_.streams = Field("stream") == "true";
    prompt_.hides_usage = prompt_.streams && prompt_.form == AnswerForm::kChoices &&
                          FieldOf(Field("stream_options"), "include_usage") != "true";
    const auto is_set = [&](std::string_view key) {
      return !Field(key).empty() && std::ranges::count(kDefaultValues, Field(key)) == 0;
    };
    if (std::ranges::any_of(kFieldsForNodes, is_set) || HasToolsOfTheServer(Field("tools")))
      prompt_.needs_nodes = true;
    if (prompt_.form != AnswerForm::kResponse) return;

    prompt_.stores = Field("store") != "false";
    // A response in the background is answered at once, with no token.
    if (is_set("background")) prompt_.form = AnswerForm::kStored;
    if (is_set("prompt")) prompt_.needs_nodes = true;  // A template in the provider's account.
    if (const std::optional<std::string> previous = Unquote(Field("previous_response_id"))) {
      prompt_.follows_up = true;
      prompt_.home = SplitMark(*previous).second;
    }
  }

  std::string_view body_;
  std::map<std::string_view, std::string_view> fields_;
  Prompt prompt_;
};

// A request to read, cancel or delete a stored response.
class StoredResponse final : public Query {
 public:
  // `id` is a part of the request's target.
  explicit StoredResponse(std::string_view id)
      : id_(id),
        prompt_{.form = AnswerForm::kStored,
                .output_limit = 1,
                .stores = true,
                .follows_up = true,
                .home = std::string(SplitMark(id).second)} {
    model_field = "model";
  }

  [[nodiscard]] const Prompt* prompt() const override { return &prompt_; }
  [[nodiscard]] std::string Target(const Translation& /*translation*/) const override {
    return Splice(target, id_, SplitMark(id_).first);
  }
  [[nodiscard]] std::optional<Body> TranslateReply(BodyView reply,
                                                   const Translation& translation) const override {
    return RenameModel(reply.bytes, translation.client_model, translation);
  }

 private:
  std::string_view id_;
  Prompt prompt_;
};

Result<std::unique_ptr<Query>> ReadStored(const Incoming& request, std::string_view rest) {
  const std::string_view id = rest.substr(0, rest.find('/'));
  const std::string action = std::format("{} {}", request.method, rest.substr(id.size()));
  constexpr std::array kActions{"GET "sv, "DELETE "sv, "POST /cancel"sv, "GET /input_items"sv};
  if (id.empty() || !IsMadeOf(id, "_-") || std::ranges::count(kActions, action) == 0)
    return NoSuchRoute(request);
  return {std::make_unique<StoredResponse>(id)};
}

Result<std::unique_ptr<Query>> ReadRoute(const Incoming& request, std::string_view model) {
  const std::string_view route = RouteOf(request.target);
  std::optional<AnswerForm> form;
  if (route == "/chat/completions" || route == "/completions") form = AnswerForm::kChoices;
  if (route == "/responses") form = AnswerForm::kResponse;
  if (std::ranges::count(kOtherRoutes, route) > 0) form = AnswerForm::kOther;
  if (form && request.method == "POST") {
    auto generation = std::make_unique<Generation>(*form, request.body.bytes);
    if (const Result<> read = generation->Read(request, model); !read.ok()) return read.error();
    return {std::move(generation)};
  }
  if (request.method == "OPTIONS") {
    std::unique_ptr<Query> preflight = PassThrough(request);
    preflight->purpose = Purpose::kMetadata;
    return preflight;
  }
  if (route.starts_with(kResponses)) return ReadStored(request, route.substr(kResponses.size()));
  if (request.method != "GET" && request.method != "HEAD") return NoSuchRoute(request);
  if (route == "/models" || route.starts_with(kModels)) return OpenAi().Read(request, model);
  if (route != "/health" && route != "/version") return NoSuchRoute(request);
  std::unique_ptr<Query> query = PassThrough(request);
  if (route == "/health") query->purpose = Purpose::kReadiness;
  return query;
}

class LanguageModelProtocol final : public Protocol {
 public:
  [[nodiscard]] Result<std::unique_ptr<Query>> ReadRest(const Incoming& request,
                                                        std::string_view model) const override {
    Result<std::unique_ptr<Query>> query = ReadRoute(request, model);
    if (query.ok()) (*query)->target = request.target;
    return query;
  }

  [[nodiscard]] std::string ErrorBody(const Error& error) const override { return OpenAi().ErrorBody(error); }

  [[nodiscard]] std::optional<std::string> OwnMetadata(const Incoming& request,
                                                       std::string_view model) const override {
    const auto describe = [](std::string_view name) {
      return Json{{"id", name}, {"object", "model"}, {"created", 0}, {"owned_by", "spillway"}};
    };
    const std::string_view route = RouteOf(request.target);
    if (route.starts_with(kModels) && route != kModels)
      return Dump(describe(PercentDecode(route.substr(kModels.size()))));
    if (!route.starts_with("/models")) return std::nullopt;
    Json models = Json::array({describe(model)});
    for (const std::string& adapter : request.adapters) models.push_back(describe(adapter));
    return Dump({{"object", "list"}, {"data", models}});
  }

  [[nodiscard]] std::string InferencePath(std::string_view /*model*/) const override {
    return "/v1/chat/completions";
  }
  [[nodiscard]] std::string ReadyPath(std::string_view /*model*/) const override { return "/health"; }
};

}  // namespace

const Protocol& LanguageModels() {
  static const LanguageModelProtocol kProtocol;
  return kProtocol;
}

}  // namespace spillway::protocols
