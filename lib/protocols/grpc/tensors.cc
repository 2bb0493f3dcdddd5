#include "lib/protocols/grpc/tensors.h"

#include <algorithm>
#include <ranges>

#include "lib/protocols/grpc/methods.h"
#include "lib/protocols/grpc/parameters.h"
#include "lib/protocols/grpc/protobuf.h"
#include "lib/protocols/grpc/typed_contents.h"
#include "lib/text/grpc_framing.h"

namespace spillway::protocols {
namespace {

enum MessageField : uint8_t { kId = 3, kParameters = 4, kTensors = 5, kRequestedOutputs = 6 };
enum TensorField : uint8_t { kName = 1, kDatatype = 2, kShape = 3, kTensorParameters = 4, kContents = 5 };
enum RequestedOutputField : uint8_t { kOutputName = 1, kOutputParameters = 2 };

uint32_t RawField(bool is_reply) { return is_reply ? 6 : 7; }

Error Malformed(std::string why) { return {.message = std::move(why), .code = 400}; }

// An object's fields, with a comma before each.
std::string FieldsOf(const Json& object) {
  return object.empty() ? "" : "," + std::string(Inside(Dump(object)));
}

Json ObjectOf(std::string_view fields) {
  return fields.empty() ? Json() : Json::parse(std::format("{{{}}}", fields.substr(1)), nullptr, false);
}

class MessageReader {
 public:
  explicit MessageReader(bool is_reply) : is_reply_(is_reply), grpc_(message_.grpc.emplace()) {}

  Result<TensorMessage> Read(std::string_view message) && {
    ProtoReader reader(message);
    while (const std::optional<ProtoField> field = reader.Next()) {
      ReadField(*field);
      if (std::max(message_.tensors.size(), raws_.size()) > kMaxTensors)
        return Malformed(std::format("there are more than {} tensors", kMaxTensors));
    }
    if (!reader.IsDone()) return Malformed("the message is not protobuf");
    WriteFields();
    grpc_.is_typed = raws_.empty();
    if (!grpc_.is_typed && raws_.size() != message_.tensors.size()) is_odd_ = true;
    for (size_t i = 0; i < message_.tensors.size() && !is_odd_; ++i) ReadElements(i);
    message_.regular =
        !is_odd_ && !message_.tensors.empty() && std::ranges::all_of(message_.tensors, &Tensor::regular);
    return std::move(message_);
  }

 private:
  void ReadField(const ProtoField& field) {
    if (field.HasBytesAt(kModelNameField)) {
      grpc_.model = field.bytes;
    } else if (field.HasBytesAt(kId)) {
      message_.id = field.bytes.empty() ? "" : Quoted(field.bytes);
    } else if (field.HasBytesAt(kTensors)) {
      ReadTensor(field.bytes);
    } else if (field.HasBytesAt(RawField(is_reply_))) {
      raws_.push_back(field.bytes);
    } else if (Keep(field, grpc_.fields, kMaxOptionBytes) || NamesSequence(field)) {
      ReadOption(field);
    }
  }

  // A request must be known for part of a sequence, however much else it has.
  [[nodiscard]] bool NamesSequence(const ProtoField& field) const {
    return field.HasBytesAt(kParameters) && BytesAt(field.bytes, 1).starts_with("sequence_") &&
           field.bytes.size() < kMaxDescriptionBytes && parameters_.size() < kMaxTensors;
  }

  void ReadOption(const ProtoField& field) {
    if (field.HasBytesAt(kModelVersionField)) {
      grpc_.version = field.bytes;
    } else if (field.HasBytesAt(kParameters)) {
      if (!ReadParameter(field.bytes, parameters_)) is_odd_ = true;
    } else if (field.HasBytesAt(kRequestedOutputs)) {
      ReadRequestedOutput(field.bytes);
    } else {
      grpc_.unknown += field.whole;
    }
  }

  void ReadRequestedOutput(std::string_view output) {
    Json parameters;
    for (ProtoReader reader(output); const std::optional<ProtoField> field = reader.Next();) {
      if (field->HasBytesAt(kOutputParameters) && !ReadParameter(field->bytes, parameters)) is_odd_ = true;
    }
    const std::optional<std::string> name = Quote(BytesAt(output, kOutputName));
    if (!name) is_odd_ = true;
    outputs_.append(outputs_.empty() ? "[" : ",").append(R"({"name":)").append(name.value_or("null"));
    if (!parameters.empty()) AppendField(outputs_, "parameters", Dump(parameters));
    outputs_ += '}';
  }

  void ReadTensor(std::string_view bytes) {
    Tensor& tensor = message_.tensors.emplace_back();
    tensor.name = R"("")";  // Protobuf leaves an empty one out.
    std::optional<std::string_view>& contents = contents_.emplace_back();
    Json parameters;
    ProtoReader reader(bytes);
    while (const std::optional<ProtoField> field = reader.Next()) {
      if (field->HasBytesAt(kName)) {
        tensor.name = Quoted(field->bytes);
      } else if (field->HasBytesAt(kDatatype)) {
        tensor.datatype = Quoted(field->bytes);
      } else if (field->number == kShape) {
        ReadShape(*field, tensor);
      } else if (field->HasBytesAt(kContents)) {
        if (std::exchange(contents, field->bytes)) is_odd_ = true;
      } else if (field->HasBytesAt(kTensorParameters) && BytesAt(field->bytes, 1) == "binary_data_size") {
        continue;  // KServe sends this by gRPC too. It would be wrong for a part of the tensor.
      } else if (!Keep(*field, tensor.proto_fields, kMaxDescriptionBytes)) {
        return;
      } else if (!field->HasBytesAt(kTensorParameters)) {
        grpc_.unknown += field->whole;
      } else if (!ReadParameter(field->bytes, parameters)) {
        is_odd_ = true;
      }
    }
    if (!reader.IsDone()) is_odd_ = true;
    tensor.parameters = FieldsOf(parameters);
  }

  void ReadShape(const ProtoField& field, Tensor& tensor) {
    std::string_view sizes = field.bytes;
    while (const std::optional<uint64_t> size = TakeVarint(sizes)) {
      if (*size > UINT32_MAX || !AddDimension(tensor, static_cast<uint32_t>(*size))) is_odd_ = true;
    }
    if (!sizes.empty() || field.kind == ProtoField::Kind::kFixed) is_odd_ = true;
  }

  void ReadElements(size_t index) {
    Tensor& tensor = message_.tensors[index];
    const Datatype* type = FindDatatype(tensor.datatype);
    const std::string_view contents = contents_[index].value_or("");
    if (type == nullptr || (!grpc_.is_typed && !contents.empty())) return;
    const std::optional<std::string_view> raw =
        grpc_.is_typed ? RawFromTyped(*type, contents, grpc_.storage) : raws_[index];
    if (raw) SetElements(tensor, Elements::Binary(type, *raw));
  }

  // A request's version is part of its path over REST.
  void WriteFields() {
    if (is_reply_ && !grpc_.version.empty())
      AppendField(message_.fields, "model_version", Quoted(grpc_.version));
    if (!parameters_.empty()) {
      message_.parameters = grpc_.storage.emplace_front(Dump(parameters_));
      AppendField(message_.fields, "parameters", message_.parameters);
    }
    if (!outputs_.empty()) AppendField(message_.fields, "outputs", outputs_ + "]");
  }

  // Appends `field` to `fields`, unless they would then be longer than `limit`. Returns whether it did.
  bool Keep(const ProtoField& field, std::string& fields, size_t limit) {
    const bool fits = fields.size() + field.whole.size() <= limit;
    if (fits) fields += field.whole;
    is_odd_ = is_odd_ || !fits;
    return fits;
  }

  std::string_view Quoted(std::string_view text) {
    std::optional<std::string> quoted = text.size() <= kMaxDescriptionBytes ? Quote(text) : std::nullopt;
    is_odd_ = is_odd_ || !quoted;
    return is_odd_ ? std::string_view("null") : grpc_.storage.emplace_front(*std::move(quoted));
  }

  bool is_reply_;
  TensorMessage message_;
  TensorMessage::Grpc& grpc_;
  std::vector<std::string_view> raws_;
  std::vector<std::optional<std::string_view>> contents_;  // For each tensor.
  Json parameters_;
  std::string outputs_;  // The list of requested outputs as JSON, without its closing bracket.
  bool is_odd_ = false;
};

}  // namespace

Result<TensorMessage> ReadGrpcTensors(std::string_view body, bool is_reply) {
  const std::optional<std::string_view> message = OnlyMessage(body);
  if (!message || StartsCompressed(body)) return Malformed("the body is not one gRPC message");
  Result<TensorMessage> read = MessageReader(is_reply).Read(*message);
  if (read.ok()) read->grpc->body = body;
  return read;
}

bool CanBeTyped(const TensorMessage& message) {
  return std::ranges::all_of(
      message.tensors, [](const Tensor& tensor) { return HasTypedForm(FindDatatype(tensor.datatype)); });
}

Result<std::string> GrpcFieldsOf(const TensorMessage& message, bool is_reply) {
  if (message.grpc) return message.grpc->fields;
  std::string fields;
  if (message.fields.empty()) return fields;
  const Json json = ObjectOf(message.fields);
  if (json.is_discarded()) return Malformed("the fields beside the tensors are not JSON");
  if (const std::string version = TextAt(json, "/model_version"); is_reply && !version.empty())
    AppendBytesField(fields, kModelVersionField, version);
  if (const Result<> added = AppendParameters(fields, kParameters, At(json, "/parameters"), is_reply);
      !added.ok())
    return added.error();
  for (const Json& output : At(json, "/outputs")) {
    std::string requested;
    AppendBytesField(requested, kOutputName, TextAt(output, "/name"));
    if (const Result<> added =
            AppendParameters(requested, kOutputParameters, At(output, "/parameters"), is_reply);
        !added.ok())
      return added.error();
    AppendBytesField(fields, kRequestedOutputs, requested);
  }
  return fields;
}

GrpcWriter::GrpcWriter(const Head& head, size_t expected_bytes)
    : is_reply_(head.is_reply), is_typed_(head.is_typed) {
  body_.reserve(expected_bytes);
  body_.resize(kGrpcPrefixBytes);
  AppendBytesField(body_, kModelNameField, head.model);
  if (const std::optional<std::string> id = Unquote(head.id)) AppendBytesField(body_, kId, *id);
  body_ += head.fields;
}

Result<std::string> GrpcWriter::Describe(const Tensor& tensor, std::optional<size_t> rows) const {
  std::string fields;
  AppendBytesField(fields, kName, Unquote(tensor.name).value_or(""));
  AppendBytesField(fields, kDatatype, Unquote(tensor.datatype).value_or(""));
  if (rows) {
    std::string sizes;
    AppendVarint(sizes, *rows);
    for (const auto size : std::views::split(tensor.row_shape, ',') | std::views::drop(1))
      AppendVarint(sizes, ReadNumber<uint32_t>({size.begin(), size.end()}).value_or(0));
    AppendBytesField(fields, kShape, sizes);
  }
  fields += tensor.proto_fields;
  if (tensor.proto_fields.empty() && !tensor.parameters.empty()) {
    if (const Result<> added =
            AppendParameters(fields, kTensorParameters, ObjectOf(tensor.parameters), is_reply_);
        !added.ok())
      return added.error();
  }
  return fields;
}

// Protobuf lets each tensor's raw contents follow it, though the two are in different lists.
Result<> GrpcWriter::Add(const Tensor& tensor, std::optional<size_t> rows, std::span<const Elements> parts,
                         bool /*binary*/) {
  Result<std::string> fields = Describe(tensor, rows);
  if (!fields.ok()) return fields.error();
  const bool is_ready = !is_typed_ && std::ranges::all_of(parts, &Elements::is_binary);
  std::string raw;
  size_t size = 0;
  for (const Elements& part : parts) {
    if (Result<> appended = is_ready ? Result<>() : part.AppendBinary(raw); !appended.ok()) return appended;
    size += part.size_in_bytes();
  }
  if (is_typed_) AppendBytesField(*fields, kContents, TypedFromRaw(*FindDatatype(tensor.datatype), raw));
  AppendBytesField(body_, kTensors, *fields);
  if (is_ready) {
    StartBytesField(body_, RawField(is_reply_), size);
    for (const Elements& part : parts) body_ += part.data();
  } else if (!is_typed_) {
    AppendBytesField(body_, RawField(is_reply_), raw);
  }
  return {};
}

Body GrpcWriter::Finish() && {
  FillPrefix(body_);
  return {.bytes = std::move(body_), .is_grpc = true};
}

}  // namespace spillway::protocols
