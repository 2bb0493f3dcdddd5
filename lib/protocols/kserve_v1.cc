// KServe's V1 protocol, which is also TensorFlow Serving's REST API.

#include <algorithm>
#include <array>

#include "lib/protocols/json_text.h"
#include "lib/protocols/model_path.h"
#include "lib/protocols/protocol.h"
#include "lib/protocols/replies.h"

namespace spillway::protocols {
namespace {

constexpr std::string_view kModels = "/v1/models/";
constexpr std::array kVerbs{":predict", ":classify", ":regress", ":explain"};

// The shape and types of one row. The protocol declares neither, so they are inferred from the row's text.
struct RowForm {
  uint64_t structure = 0;  // A hash of its brackets, commas and keys, and of which values are strings.
  bool has_fractions = false;
  size_t text_bytes = 0;
};

RowForm FormOf(std::string_view row) {
  RowForm form;
  const auto mix = [&form](uint64_t value) { form.structure = (form.structure ^ value) * 0x100000001b3; };
  for (size_t at = 0; at < row.size(); ++at) {
    const char c = row[at];
    if (c == '"') {
      const std::string_view text = row.substr(at, EndOfString(row, at) - at);
      at += text.size() - 1;
      const bool is_key = Trim(row.substr(at + 1)).starts_with(':');
      mix(is_key ? std::hash<std::string_view>()(text) : c);
      if (!is_key) form.text_bytes += text.size();
    } else if (c == '[' || c == ']' || c == '{' || c == '}' || c == ',' || c == 'u' || c == 's') {
      mix(c == 's' ? 'u' : c);  // The letters tell true, false and null from numbers.
    } else if (c == '.' || c == 'e' || c == 'E' || c == 'N' || c == 'I') {
      form.has_fractions = true;
    }
  }
  return form;
}

// The text from the start of `first` to the end of `last`, which lie in one document.
std::string_view Span(std::string_view first, std::string_view last) { return {first.begin(), last.end()}; }

class Prediction final : public Query {
 public:
  Result<> Read(const Incoming& request) {
    int lists = 0;
    bool has_all_fields = true;
    Result<> read = ReadObject(request.body.bytes, [&](std::string_view key, JsonValue& value) {
      if (key != "instances") {
        if (!AppendFieldWithin(kMaxOptionBytes, fields_, key, value.Text())) has_all_fields = false;
      } else if (++lists == 1) {
        value.EachItem([this](JsonValue& row) { AddRow(row.Text()); });
      }
    });
    if (!read.ok() || lists == 0) return read;  // Columnar `inputs` need not share a dimension.
    rows = std::max(count_, 1);
    merging =
        lists == 1 && count_ > 0 && !ragged_ && has_all_fields ? Merging::kPossible : Merging::kNotWholeRows;
    // Whole numbers would turn into floats beside a fraction, and large ones would lose digits.
    merge_key = std::format("{} {:x} {} {}", request.target, structure_, has_fractions_, fields_);
    return {};
  }

  // A custom predictor may return any object at all.
  [[nodiscard]] bool CouldBeAnswer(BodyView reply) const override {
    return ReadObject(reply.bytes, [](std::string_view, JsonValue&) {}).ok();
  }

  [[nodiscard]] Result<Body> Merge(Queries members, const Translation& /*translation*/) const override {
    std::string json = R"({"instances":[)";
    for (const Query* member : members)
      json.append(static_cast<const Prediction*>(member)->instances_).append(",");
    json.back() = ']';
    json.append(fields_).append("}");
    return Body{.bytes = std::move(json)};
  }

  [[nodiscard]] Result<Parts> Split(Queries members, BodyView reply,
                                    const Translation& /*translation*/) const override {
    std::vector<std::string_view> predictions;
    std::string fields;
    bool only_scalars_beside = true;  // A list or an object might hold something of every member's.
    int lists = 0;
    const Result<> read = ReadObject(reply.bytes, [&](std::string_view key, JsonValue& value) {
      if (key == "predictions") {
        ++lists;
        value.EachItem([&](JsonValue& row) { predictions.push_back(row.Text()); });
        return;
      }
      const std::string_view text = value.Text();
      only_scalars_beside = only_scalars_beside && !text.starts_with('[') && !text.starts_with('{');
      AppendField(fields, key, text);
    });
    if (!read.ok()) return read.error();
    if (lists != 1 || predictions.size() != TotalRows(members) || !only_scalars_beside) {
      return Fail("the reply is not just one prediction for each of the {} instances", TotalRows(members));
    }

    Parts parts;
    AppendExtras(parts.extras, fields);
    size_t first = 0;
    for (const Query* member : members) {
      const std::string_view own = Span(predictions[first], predictions[first + member->rows - 1]);
      parts.bodies.push_back({.bytes = std::format(R"({{"predictions":[{}]{}}})", own, fields)});
      first += member->rows;
    }
    return parts;
  }

 private:
  void AddRow(std::string_view row) {
    if (row.empty()) return;  // The document is faulty.
    const RowForm form = FormOf(row);
    if (count_++ == 0) structure_ = form.structure;
    instances_ = count_ == 1 ? row : Span(instances_, row);
    ragged_ = ragged_ || form.structure != structure_;
    has_fractions_ = has_fractions_ || form.has_fractions;
    longest_row = std::max(longest_row, form.text_bytes);
  }

  std::string_view instances_;  // Without the brackets.
  std::string fields_;
  int count_ = 0;
  uint64_t structure_ = 0;
  bool ragged_ = false;
  bool has_fractions_ = false;
};

class ModelStatus final : public Query {
 public:
  ModelStatus() { purpose = Purpose::kMetadata; }

  [[nodiscard]] bool NeedsWholeReply() const override { return true; }

  [[nodiscard]] std::optional<Body> TranslateReply(BodyView reply,
                                                   const Translation& translation) const override {
    std::optional<std::string> renamed = ReplaceField(reply.bytes, "name", translation.client_model);
    return renamed ? std::optional(Body{.bytes = *std::move(renamed)}) : std::nullopt;
  }
};

class KServeV1Protocol final : public Protocol {
 public:
  [[nodiscard]] Result<std::unique_ptr<Query>> ReadRest(const Incoming& request,
                                                        std::string_view model) const override {
    const std::string_view path = PathOf(request.target);
    std::unique_ptr<Query> query = PassThrough(request);
    if (!path.starts_with(kModels)) return query;
    const Result<std::string_view> named = MatchModel(path.substr(kModels.size()), model);
    if (!named.ok()) return named.error();

    // A body that is not JSON is in a server's own format, such as an image's bytes.
    if (request.method == "POST" && path.ends_with(":predict") && Trim(request.body.bytes).starts_with('{')) {
      auto prediction = std::make_unique<Prediction>();
      if (const Result<> read = prediction->Read(request); !read.ok()) return read.error();
      query = std::move(prediction);
    } else if (request.method == "GET") {
      query = std::make_unique<ModelStatus>();
    }
    query->target = request.target;
    query->model_in_target = *named;
    query->repeatable =
        std::ranges::any_of(kVerbs, [&](std::string_view verb) { return path.ends_with(verb); });
    return query;
  }

  [[nodiscard]] std::string InferencePath(std::string_view model) const override {
    return ReadyPath(model) + ":predict";
  }

  [[nodiscard]] std::string ReadyPath(std::string_view model) const override {
    return std::string(kModels) + EscapePath(model);
  }
};

}  // namespace

const Protocol& KServeV1() {
  static const KServeV1Protocol kProtocol;
  return kProtocol;
}

}  // namespace spillway::protocols
