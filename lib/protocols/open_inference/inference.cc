// An inference: its merging and splitting, and its translation between JSON, binary tensors and gRPC.

#include <algorithm>
#include <map>

#include "lib/protocols/grpc/methods.h"
#include "lib/protocols/grpc/protobuf.h"
#include "lib/protocols/grpc/tensors.h"
#include "lib/protocols/open_inference/queries.h"
#include "lib/protocols/replies.h"
#include "lib/text/url.h"

namespace spillway::protocols {
namespace {

// Room for what a body has beside its tensors' elements, as a rule.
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

std::string IdField(std::string_view id) {
  std::string field;
  if (!id.empty()) AppendField(field, "id", id);
  return field;
}

// `request`'s fields, asking for binary outputs too.
std::string WithBinaryOutputs(const TensorMessage& request) {
  constexpr std::string_view kFlag = R"("binary_data_output":true)";
  std::string fields = request.fields;
  if (request.parameters.empty()) return std::format(R"({},"parameters":{{{}}})", fields, kFlag);
  if (Mentions(request.parameters, R"("binary_data_output")")) return fields;
  return fields.insert(fields.find('{') + 1, std::string(kFlag) + ",");
}

// Writes the parts of one answer for the clients who asked as `request` did.
class ReplyWriter {
 public:
  ReplyWriter(const TensorMessage& request, TensorMessage& answer, std::string_view model)
      : request_(request), answer_(answer), forms_(request), model_(model) {
    if (request.grpc) {
      fields_ = GrpcFieldsOf(answer, /*is_reply=*/true);
    } else {
      fields_ = R"(,"model_name":)" + Quote(model).value_or("null");
    }
  }

  // Takes the next `rows` rows off the answer's outputs or, if that is not given, all that they have.
  Result<Body> Take(std::string_view id, std::optional<size_t> rows, size_t expected_bytes) {
    if (!fields_.ok()) return fields_.error();
    if (!request_.grpc)
      return Fill(RestWriter("outputs", {*fields_, IdField(id), answer_.fields}, expected_bytes), rows);
    // A client that sends raw tensors may read no others. Triton answers raw whatever it was sent.
    const bool is_typed =
        request_.grpc->is_typed && (!answer_.grpc || answer_.grpc->is_typed) && CanBeTyped(answer_);
    return Fill(
        GrpcWriter({.is_reply = true, .is_typed = is_typed, .model = model_, .id = id, .fields = *fields_},
                   expected_bytes),
        rows);
  }

 private:
  Result<Body> Fill(TensorWriter&& writer, std::optional<size_t> rows) {
    for (Tensor& output : answer_.tensors) {
      const Elements part = rows ? output.elements.Take(*rows * output.row_elements) : output.elements;
      const auto add = [&](bool binary) {
        return writer.Add(output, rows ? rows : output.rows, {&part, 1}, binary);
      };
      if (add(forms_.IsBinary(output.name)).ok()) continue;
      // An output that cannot be converted stays in the form that it came in, if the client has that.
      if (const Result<> added = add(part.is_binary()); !added.ok()) return added.error();
    }
    return std::move(writer).Finish();
  }

  const TensorMessage& request_;
  TensorMessage& answer_;
  OutputForms forms_;
  std::string_view model_;
  Result<std::string> fields_;
};

class Inference final : public Query {
 public:
  Inference(Asked asked, TensorMessage request)
      : version_(std::move(asked.version)), request_(std::move(request)) {
    target = asked.target;
    model_field = "model_name";
    sequence = StepOf(request_);
    merging = CheckMerging();
    repeatable = merging != Merging::kStateful;
    wires = Wires::kBoth;
    has_binary = std::ranges::any_of(request_.tensors, [](const Tensor& input) {
      return input.elements.is_binary() && input.elements.size_in_bytes() > 0;
    });
    if (merging != Merging::kPossible) return;
    rows = static_cast<int>(request_.tensors[0].rows.value_or(1));
    merge_key.reserve(kEnvelopeBytes);
    merge_key.append(target).append(" ").append(request_.fields);
    if (request_.grpc) AddToKey(request_.grpc->is_typed ? "typed" : "raw", request_.grpc->fields);
    for (const Tensor& input : request_.tensors) {
      merge_key.append(input.elements.is_binary() ? "<" : "[").append(input.name).append(input.datatype);
      merge_key.append(input.row_shape).append(input.fields).append("{").append(input.parameters);
      AddToKey("", input.proto_fields);
      longest_row = std::max(longest_row, input.longest_element);
    }
  }

  [[nodiscard]] std::string Target(const Translation& translation) const override {
    if (translation.over_grpc) return std::string(kModelInfer);
    return request_.grpc ? ModelPath(translation.server_model, version_, "/infer")
                         : Query::Target(translation);
  }

  [[nodiscard]] Result<std::optional<Body>> TranslateRequest(const Translation& translation) const override {
    if (request_.grpc && translation.over_grpc)
      return RenamedGrpc(request_.grpc->body, translation.client_model, translation.server_model);
    if (!request_.grpc && !translation.over_grpc && (translation.server_reads_binary || !has_binary))
      return {};
    if (!request_.regular)
      return Error{.message = "an input's data does not fit its shape and datatype", .code = 400};
    const Query* const self = this;
    Result<Body> body = Compose({&self, 1}, request_.id, translation);
    if (!body.ok()) return body.error();
    return std::optional(*std::move(body));
  }

  [[nodiscard]] std::optional<Body> TranslateReply(BodyView reply,
                                                   const Translation& translation) const override {
    const bool is_rest = !request_.grpc && !reply.is_grpc;
    if (is_rest && (reply.json_length || !NeedsWholeReply())) return Renamed(reply, model_field, translation);
    Result<TensorMessage> answer = ReadTensorMessage(reply, "outputs");
    const bool is_sound =
        answer.ok() && (answer->regular || (answer->tensors.empty() && CouldBeAnswer(reply)));
    if (is_rest && !is_sound) return Renamed(reply, model_field, translation);
    if (request_.grpc && reply.is_grpc && (!is_sound || request_.grpc->is_typed || !answer->grpc->is_typed)) {
      return answer.ok() ? RenamedGrpc(reply.bytes, answer->grpc->model, translation.client_model)
                         : std::nullopt;
    }
    if (!is_sound) return std::nullopt;
    Result<Body> body = ReplyWriter(request_, *answer, translation.client_model)
                            .Take(request_.id, std::nullopt, kEnvelopeBytes + reply.bytes.size());
    return body.ok() ? std::optional(*std::move(body)) : std::nullopt;
  }

  [[nodiscard]] bool NeedsWholeReply() const override {
    return request_.grpc || OutputForms(request_).AnyBinary();
  }

  [[nodiscard]] Json Substance(BodyView reply) const override {
    const Result<TensorMessage> answer = ReadTensorMessage(reply, "outputs");
    if (!answer.ok() || !answer->regular) return Query::Substance(reply);
    RestWriter writer("outputs", {answer->fields}, kEnvelopeBytes);
    for (const Tensor& output : answer->tensors) {
      if (!writer.Add(output, output.rows, {&output.elements, 1}, false).ok())
        return Json::value_t::discarded;
    }
    return Query::Substance(std::move(writer).Finish().View());
  }

  [[nodiscard]] bool CouldBeAnswer(BodyView reply) const override {
    if (reply.is_grpc) return ReadTensorMessage(reply, "outputs").ok();
    return !FieldOf(reply.bytes.substr(0, reply.json_length.value_or(reply.bytes.size())), "outputs").empty();
  }

  [[nodiscard]] Result<Body> Merge(Queries members, const Translation& translation) const override {
    return Compose(members, "", translation);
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

    Parts parts;
    AppendExtras(parts.extras, answer->fields);
    for (const Tensor& output : answer->tensors) {
      AppendExtras(parts.extras, output.fields);
      AppendExtras(parts.extras, output.parameters);
    }
    if (answer->grpc && request_.grpc) parts.extras += answer->grpc->unknown;
    parts.bodies.reserve(members.size());
    ReplyWriter writer(request_, *answer, translation.client_model);
    for (const Query* member : members) {
      Result<Body> body = writer.Take(Of(member).request_.id, member->rows,
                                      kEnvelopeBytes + (reply.bytes.size() * member->rows / total_rows));
      if (!body.ok()) return body.error();
      parts.bodies.push_back(*std::move(body));
    }
    return parts;
  }

 private:
  static const Inference& Of(const Query* member) { return static_cast<const Inference&>(*member); }

  // Protobuf is escaped, since a zero byte ends the protocol's part of a key.
  void AddToKey(std::string_view label, std::string_view protobuf) {
    merge_key += label;
    if (!protobuf.empty()) merge_key.append("|").append(PercentEncode(protobuf)).append("|");
  }

  // The body of a call for `members`, which have this query's form.
  [[nodiscard]] Result<Body> Compose(Queries members, std::string_view id,
                                     const Translation& translation) const {
    size_t bytes = kEnvelopeBytes;
    for (const Tensor& input : request_.tensors)
      bytes += kEnvelopeBytes + (input.elements.size_in_bytes() * members.size());
    if (!translation.over_grpc) {
      // Binary outputs keep a NaN, which JSON cannot.
      const bool asks_for_binary = request_.grpc && translation.server_reads_binary;
      return Fill(
          RestWriter("inputs", {IdField(id), asks_for_binary ? WithBinaryOutputs(request_) : request_.fields},
                     bytes),
          members, translation.server_reads_binary);
    }
    Result<std::string> fields = GrpcFieldsOf(request_, /*is_reply=*/false);
    if (!fields.ok()) return fields.error();
    if (!request_.grpc && !version_.empty()) AppendBytesField(*fields, kModelVersionField, version_);
    const bool is_typed = request_.grpc && request_.grpc->is_typed && CanBeTyped(request_);
    return Fill(
        GrpcWriter({.is_typed = is_typed, .model = translation.server_model, .id = id, .fields = *fields},
                   bytes),
        members, true);
  }

  Result<Body> Fill(TensorWriter&& writer, Queries members, bool may_be_binary) const {
    std::vector<Elements> parts(members.size());
    for (size_t i = 0; i < request_.tensors.size(); ++i) {
      std::ranges::transform(members, parts.begin(),
                             [i](const Query* member) { return Of(member).request_.tensors[i].elements; });
      const Tensor& input = request_.tensors[i];
      const std::optional<size_t> total_rows = members.size() > 1 ? TotalRows(members) : input.rows;
      if (const Result<> added =
              writer.Add(input, total_rows, parts, input.elements.is_binary() && may_be_binary);
          !added.ok())
        return added.error();
    }
    return std::move(writer).Finish();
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

  std::string version_;
  TensorMessage request_;
};

}  // namespace

std::unique_ptr<Query> InferenceQuery(Asked asked, TensorMessage request) {
  return std::make_unique<Inference>(std::move(asked), std::move(request));
}

}  // namespace spillway::protocols
