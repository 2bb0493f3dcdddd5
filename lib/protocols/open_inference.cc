// The Open Inference Protocol (KServe's V2) over REST, with Triton's binary tensor extension.

#include <algorithm>
#include <map>

#include "lib/api/json.h"
#include "lib/protocols/json_text.h"
#include "lib/protocols/model_path.h"
#include "lib/protocols/replies.h"
#include "lib/protocols/tensor_message.h"

namespace spillway::protocols {
namespace {

constexpr std::string_view kModels = "/v2/models/";
constexpr size_t kEnvelopeBytes = 256;

bool Mentions(std::string_view json, std::string_view text) {
  return json.find(text) != std::string_view::npos;
}

// Which outputs the client wants in binary.
class OutputForms {
 public:
  explicit OutputForms(const TensorMessage& request) {
    if (!Mentions(request.fields, "\"binary_data")) return;
    const std::string object = "{" + request.fields.substr(1) + "}";
    // What cannot be read is answered in JSON, which every client reads.
    std::ignore = ReadObject(object, [this](std::string_view key, JsonValue& value) {
      if (key == "parameters") by_default_ = Flag(value, "binary_data_output").value_or(false);
      if (key == "outputs") value.EachItem([this](JsonValue& output) { ReadOutput(output); });
    });
  }

  [[nodiscard]] bool AnyBinary() const {
    return by_default_ || std::ranges::any_of(by_name_, [](const auto& output) { return output.second; });
  }

  [[nodiscard]] bool IsBinary(std::string_view name) const {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? by_default_ : found->second;
  }

 private:
  static std::optional<bool> Flag(JsonValue& parameters, std::string_view name) {
    std::optional<bool> flag;
    parameters.EachField([&](std::string_view key, JsonValue& value) {
      if (key == name) flag = value.Text() == "true";
    });
    return flag;
  }

  void ReadOutput(JsonValue& output) {
    std::string_view name;
    std::optional<bool> binary;
    output.EachField([&](std::string_view key, JsonValue& value) {
      if (key == "name") name = value.Text();
      if (key == "parameters") binary = Flag(value, "binary_data");
    });
    if (binary) by_name_.emplace(name, *binary);
  }

  bool by_default_ = false;
  std::map<std::string, bool, std::less<>> by_name_;
};

std::optional<Body> Renamed(BodyView reply, std::string_view key, const Translation& translation) {
  if (!translation.Renames() || reply.json_length > reply.bytes.size()) return std::nullopt;
  const std::string_view json = reply.bytes.substr(0, reply.json_length.value_or(reply.bytes.size()));
  std::optional<std::string> renamed = ReplaceField(json, key, translation.client_model);
  if (!renamed) return std::nullopt;
  const std::optional<size_t> json_length = reply.json_length ? std::optional(renamed->size()) : std::nullopt;
  renamed->append(reply.bytes.substr(json.size()));
  return Body{.bytes = *std::move(renamed), .json_length = json_length};
}

// Triton takes a `sequence_id` of zero, or an empty one, for none.
std::optional<SequenceStep> StepOf(const TensorMessage& request) {
  if (!Mentions(request.parameters, "\"sequence_id\"")) return std::nullopt;
  SequenceStep step;
  const Result<> read = ReadObject(request.parameters, [&](std::string_view key, JsonValue& value) {
    if (key == "sequence_id") step.id = value.Text();
    if (key == "sequence_end") step.is_last = value.Text() == "true";
  });
  if (!read.ok() || step.id.empty() || step.id == "0" || step.id == R"("")") return std::nullopt;
  return step;
}

// A request that is not read, but whose reply names the model in the field `key`.
class NamedReply final : public Query {
 public:
  explicit NamedReply(std::string_view key) { model_field = key; }

  [[nodiscard]] std::optional<Body> TranslateReply(BodyView reply,
                                                   const Translation& translation) const override {
    return Renamed(reply, model_field, translation);
  }
};

class Inference final : public Query {
 public:
  Inference(std::string_view request_target, TensorMessage request) : request_(std::move(request)) {
    model_field = "model_name";
    sequence = StepOf(request_);
    merging = CheckMerging();
    repeatable = merging != Merging::kStateful;
    if (merging != Merging::kPossible) return;
    rows = static_cast<int>(request_.tensors[0].rows.value_or(1));
    merge_key.reserve(kEnvelopeBytes);
    merge_key.append(request_target).append(" ").append(request_.fields);
    for (const Tensor& input : request_.tensors) {
      merge_key.append(input.elements.is_binary() ? "<" : "[").append(input.name).append(input.datatype);
      merge_key.append(input.row_shape).append(input.fields).append("{").append(input.parameters);
      longest_row = std::max(longest_row, input.longest_element);
    }
  }

  [[nodiscard]] Result<std::optional<Body>> TranslateRequest(const Translation& translation) const override {
    const bool has_binary = std::ranges::any_of(request_.tensors, &Elements::is_binary, &Tensor::elements);
    if (translation.server_reads_binary || !has_binary) return {};
    if (!request_.regular)
      return Error{.message = "an input's data does not fit its shape and datatype", .code = 400};
    TensorMessageWriter writer("inputs", {IdField(), request_.fields}, kEnvelopeBytes);
    for (const Tensor& input : request_.tensors) {
      if (const Result<> added = writer.Add(input, input.rows, {&input.elements, 1}, false); !added.ok())
        return added.error();
    }
    return std::optional(std::move(writer).Finish());
  }

  [[nodiscard]] std::optional<Body> TranslateReply(BodyView reply,
                                                   const Translation& translation) const override {
    const OutputForms forms(request_);
    if (reply.json_length || !forms.AnyBinary()) return Renamed(reply, "model_name", translation);
    const Result<TensorMessage> answer = ReadTensorMessage(reply, "outputs");
    if (!answer.ok() || !answer->regular) return Renamed(reply, "model_name", translation);

    TensorMessageWriter writer("outputs", {ModelField(translation), IdField(), answer->fields},
                               kEnvelopeBytes);
    for (const Tensor& output : answer->tensors)
      AddOutput(writer, output, output.rows, output.elements, forms);
    return std::move(writer).Finish();
  }

  [[nodiscard]] bool NeedsWholeReply() const override { return OutputForms(request_).AnyBinary(); }

  [[nodiscard]] Json Substance(BodyView reply) const override {
    const Result<TensorMessage> answer = ReadTensorMessage(reply, "outputs");
    if (!answer.ok() || !answer->regular) return Query::Substance(reply);
    TensorMessageWriter writer("outputs", {answer->fields}, kEnvelopeBytes);
    for (const Tensor& output : answer->tensors) {
      if (!writer.Add(output, output.rows, {&output.elements, 1}, false).ok())
        return Json::value_t::discarded;
    }
    return Query::Substance(std::move(writer).Finish().View());
  }

  [[nodiscard]] bool CouldBeAnswer(BodyView reply) const override {
    return !FieldOf(reply.bytes.substr(0, reply.json_length.value_or(reply.bytes.size())), "outputs").empty();
  }

  [[nodiscard]] Result<Body> Merge(Queries members, const Translation& translation) const override {
    const size_t total_rows = TotalRows(members);
    TensorMessageWriter writer(
        "inputs", {request_.fields},
        kEnvelopeBytes + (request_.tensors[0].elements.size_in_bytes() * (members.size() + 1)));
    std::vector<Elements> parts(members.size());
    for (size_t i = 0; i < request_.tensors.size(); ++i) {
      std::ranges::transform(members, parts.begin(),
                             [i](const Query* member) { return Of(member).request_.tensors[i].elements; });
      const Tensor& input = request_.tensors[i];
      const bool binary = input.elements.is_binary() && translation.server_reads_binary;
      if (const Result<> added = writer.Add(input, total_rows, parts, binary); !added.ok())
        return added.error();
    }
    return std::move(writer).Finish();
  }

  [[nodiscard]] Result<Parts> Split(Queries members, BodyView reply,
                                    const Translation& translation) const override {
    Result<TensorMessage> answer = ReadTensorMessage(reply, "outputs");
    if (!answer.ok()) return answer.error();
    const size_t total_rows = TotalRows(members);
    const auto has_every_row = [&](const Tensor& output) { return output.rows == total_rows; };
    if (!answer->regular || !std::ranges::all_of(answer->tensors, has_every_row)) {
      return Fail("the reply's outputs do not each have the {} rows that were sent", total_rows);
    }

    const OutputForms forms(request_);
    const std::string model = ModelField(translation);
    Parts parts;
    AppendExtras(parts.extras, answer->fields);
    for (const Tensor& output : answer->tensors) {
      AppendExtras(parts.extras, output.fields);
      AppendExtras(parts.extras, output.parameters);
    }
    parts.bodies.reserve(members.size());
    for (const Query* member : members) {
      TensorMessageWriter writer("outputs", {model, Of(member).IdField(), answer->fields},
                                 kEnvelopeBytes + (reply.bytes.size() * member->rows / total_rows));
      for (Tensor& output : answer->tensors) {
        AddOutput(writer, output, member->rows, output.elements.Take(member->rows * output.row_elements),
                  forms);
      }
      parts.bodies.push_back(std::move(writer).Finish());
    }
    return parts;
  }

 private:
  static const Inference& Of(const Query* member) { return static_cast<const Inference&>(*member); }

  static std::string ModelField(const Translation& translation) {
    return R"(,"model_name":)" + Dump(translation.client_model);
  }

  // An output that cannot be converted stays in the form that it came in.
  static void AddOutput(TensorMessageWriter& writer, const Tensor& output, std::optional<size_t> output_rows,
                        const Elements& elements, const OutputForms& forms) {
    if (writer.Add(output, output_rows, {&elements, 1}, forms.IsBinary(output.name)).ok()) return;
    std::ignore = writer.Add(output, output_rows, {&elements, 1}, elements.is_binary());
  }

  [[nodiscard]] std::string IdField() const {
    std::string field;
    if (!request_.id.empty()) AppendField(field, "id", request_.id);
    return field;
  }

  [[nodiscard]] Merging CheckMerging() const {
    const auto is_shared = [](std::string_view json) { return Mentions(json, "\"shared_memory_region\""); };
    if (sequence || is_shared(request_.fields) ||
        std::ranges::any_of(request_.tensors, is_shared, &Tensor::parameters)) {
      return Merging::kStateful;
    }
    const auto has_the_rows = [&](const Tensor& input) {
      return input.rows > 0U && input.rows == request_.tensors[0].rows && input.row_elements > 0;
    };
    const bool has_good_id = request_.id.empty() || request_.id.starts_with('"') || request_.id == "null";
    return request_.regular && has_good_id && std::ranges::all_of(request_.tensors, has_the_rows)
               ? Merging::kPossible
               : Merging::kNotWholeRows;
  }

  TensorMessage request_;
};

// What follows the model and the version in a path: "/infer", "/ready", nothing, or an extension's own.
std::string_view Action(std::string_view after_model) {
  constexpr std::string_view kVersions = "/versions/";
  if (!after_model.starts_with(kVersions)) return after_model;
  return after_model.substr(std::min(after_model.find('/', kVersions.size()), after_model.size()));
}

Result<std::unique_ptr<Query>> ReadAction(const Incoming& request, std::string_view action) {
  // A JSON length of zero means that the whole body is one raw tensor.
  if (request.method == "POST" && action == "/infer" && request.body.json_length != 0U) {
    Result<TensorMessage> message = ReadTensorMessage(request.body, "inputs");
    if (!message.ok()) return message.error();
    return {std::make_unique<Inference>(request.target, *std::move(message))};
  }
  std::unique_ptr<Query> query =
      std::make_unique<NamedReply>(request.method == "POST" ? "model_name" : "name");
  if (request.method != "POST") query->purpose = Purpose::kMetadata;
  query->repeatable = action == "/infer" || action == "/generate" || action == "/generate_stream";
  return query;
}

class OpenInferenceProtocol final : public Protocol {
 public:
  [[nodiscard]] Result<std::unique_ptr<Query>> Read(const Incoming& request,
                                                    std::string_view model) const override {
    const std::string_view path = PathOf(request.target);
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
    Result<std::unique_ptr<Query>> query = ReadAction(request, Action(after_model));
    if (!query.ok()) return query;
    (*query)->target = request.target;
    (*query)->model_in_target = *named;
    // Only a server knows which versions there are.
    if (after_model == "/ready") (*query)->purpose = Purpose::kReadiness;
    return query;
  }

  [[nodiscard]] std::string InferencePath(std::string_view model) const override {
    return std::format("{}{}/infer", kModels, EscapePath(model));
  }

  [[nodiscard]] std::string ReadyPath(std::string_view model) const override {
    return std::format("{}{}/ready", kModels, EscapePath(model));
  }
};

}  // namespace

const Protocol& OpenInference() {
  static const OpenInferenceProtocol kProtocol;
  return kProtocol;
}

}  // namespace spillway::protocols
