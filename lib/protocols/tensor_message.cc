#include "lib/protocols/tensor_message.h"

#include <algorithm>

#include "lib/protocols/grpc/tensors.h"
#include "lib/protocols/json_text.h"

namespace spillway::protocols {
namespace {

Error Malformed(std::string_view why) { return {.message = std::string(why), .code = 400}; }

class TensorReader {
 public:
  // Takes the tensor's bytes, if it is binary, off the front of `binary`.
  TensorReader(Tensor& tensor, std::string_view& binary) : tensor_(tensor), binary_(binary) {}

  // Returns false if there are not as many bytes as the tensor claims.
  bool Read(JsonValue& value) {
    value.EachField([this](std::string_view key, JsonValue& field) { ReadField(key, field); });
    const Datatype* type = FindDatatype(tensor_.datatype);
    if (!binary_size_.empty()) {
      const size_t size = ReadNumber<size_t>(binary_size_).value_or(SIZE_MAX);
      if (size > binary_.size()) return false;
      if (data_.text.empty()) Check(Elements::Binary(type, binary_.substr(0, size)));
      binary_.remove_prefix(size);
    } else if (const std::optional<Elements> elements = Elements::FromArray(type, data_)) {
      Check(*elements);
    }
    return true;
  }

 private:
  void ReadField(std::string_view key, JsonValue& value) {
    if (key == "name") {
      tensor_.name = value.Text();
    } else if (key == "datatype") {
      tensor_.datatype = value.Text();
    } else if (key == "data") {
      data_ = value.Scan();
    } else if (key == "shape") {
      odd_ = std::exchange(has_shape_, true) || odd_;
      if (!value.EachItem([this](JsonValue& item) { ReadDimension(item.Text()); })) odd_ = true;
    } else if (key == "parameters") {
      value.EachField(
          [this](std::string_view name, JsonValue& parameter) { ReadParameter(name, parameter.Text()); });
    } else {
      if (!AppendFieldWithin(kMaxDescriptionBytes, tensor_.fields, key, value.Text())) odd_ = true;
    }
  }

  void ReadDimension(std::string_view text) {
    if (!AddDimension(tensor_, ReadNumber<uint32_t>(text))) odd_ = true;
  }

  void ReadParameter(std::string_view name, std::string_view value) {
    if (name == "binary_data_size") {
      binary_size_ = value;
    } else if (!AppendFieldWithin(kMaxDescriptionBytes, tensor_.parameters, name, value)) {
      odd_ = true;
    }
  }

  void Check(Elements elements) {
    if (!odd_ && has_shape_ && tensor_.name.starts_with('"') && tensor_.datatype.starts_with('"'))
      SetElements(tensor_, elements);
  }

  Tensor& tensor_;
  std::string_view& binary_;
  JsonSpan data_;
  std::string_view binary_size_;
  bool has_shape_ = false;
  bool odd_ = false;
};

}  // namespace

bool AddDimension(Tensor& tensor, std::optional<uint32_t> size) {
  if (!size || tensor.row_shape.size() > kMaxDescriptionBytes) return false;
  if (!tensor.rows) {
    tensor.rows = *size;
  } else {
    tensor.row_shape.append(",").append(std::to_string(*size));
    tensor.row_elements =
        std::min<size_t>(tensor.row_elements * *size, UINT32_MAX);  // More than any body has.
  }
  return true;
}

void SetElements(Tensor& tensor, const Elements& elements) {
  const std::optional<Elements::Census> census = elements.Count();
  if (!census || tensor.name.size() + tensor.datatype.size() > kMaxDescriptionBytes) return;
  tensor.elements = elements;
  tensor.longest_element = census->longest;
  tensor.regular = census->count == tensor.rows.value_or(1) * tensor.row_elements;
}

Result<TensorMessage> ReadTensorMessage(BodyView body, std::string_view list) {
  if (body.is_grpc) return ReadGrpcTensors(body.bytes, /*is_reply=*/list == "outputs");
  const size_t json_length = body.json_length.value_or(body.bytes.size());
  if (json_length > body.bytes.size())
    return Malformed("Inference-Header-Content-Length is longer than the body");
  std::string_view binary = body.bytes.substr(json_length);

  TensorMessage message;
  bool sizes_fit = true;
  bool has_all_fields = true;
  int lists = 0;
  const Result<> read =
      ReadObject(body.bytes.substr(0, json_length), [&](std::string_view key, JsonValue& value) {
        if (key == list) {
          ++lists;
          value.EachItem([&](JsonValue& item) {
            if (message.tensors.size() > kMaxTensors) return;
            sizes_fit = TensorReader(message.tensors.emplace_back(), binary).Read(item) && sizes_fit;
          });
        } else if (key == "id") {
          message.id = value.Text();
        } else if (key != "model_name") {
          const std::string_view text = value.Text();
          if (key == "parameters") message.parameters = text;
          if (!AppendFieldWithin(kMaxOptionBytes, message.fields, key, text)) has_all_fields = false;
        }
      });
  if (!read.ok()) return read.error();
  if (message.tensors.size() > kMaxTensors)
    return Malformed(std::format("there are more than {} tensors", kMaxTensors));
  if (!sizes_fit || !binary.empty())
    return Malformed("the binary data is not as long as the binary_data_size parameters say");
  message.regular = lists == 1 && has_all_fields && !message.tensors.empty() &&
                    std::ranges::all_of(message.tensors, &Tensor::regular);
  return message;
}

RestWriter::RestWriter(std::string_view list, std::initializer_list<std::string_view> fields,
                       size_t expected_bytes) {
  json_.reserve(expected_bytes);
  for (const std::string_view some : fields) json_ += some;
  AppendField(json_, list, "[");
  json_[0] = '{';
}

Result<> RestWriter::Add(const Tensor& tensor, std::optional<size_t> rows, std::span<const Elements> parts,
                         bool binary) {
  const size_t json_before = json_.size();
  const size_t binary_before = binary_.size();
  Result<> written = Write(tensor, rows, parts, binary);
  if (written.ok()) {
    has_binary_ = has_binary_ || binary;
  } else {
    json_.resize(json_before);
    binary_.resize(binary_before);
  }
  return written;
}

Result<> RestWriter::Write(const Tensor& tensor, std::optional<size_t> rows, std::span<const Elements> parts,
                           bool binary) {
  if (json_.back() != '[') json_ += ',';
  json_.append(R"({"name":)").append(tensor.name).append(R"(,"shape":[)");
  if (rows) json_.append(std::to_string(*rows)).append(tensor.row_shape);
  json_.append(R"(],"datatype":)").append(tensor.datatype).append(tensor.fields);

  if (binary) {
    size_t size = 0;
    for (const Elements& part : parts) {
      const Result<std::string_view> bytes = part.AsBinary(converted_);
      if (!bytes.ok()) return bytes.error();
      size += binary_.emplace_back(*bytes).size();
    }
    json_.append(R"(,"parameters":{"binary_data_size":)").append(std::to_string(size));
    json_.append(tensor.parameters).append("}}");
    return {};
  }

  if (!tensor.parameters.empty()) json_.append(R"(,"parameters":{)").append(tensor.parameters, 1).append("}");
  json_ += R"(,"data":[)";
  for (const Elements& part : parts) {
    if (json_.back() != '[' && part.size_in_bytes() > 0) json_ += ',';
    if (Result<> appended = part.AppendText(json_); !appended.ok()) return appended;
  }
  json_ += "]}";
  return {};
}

Body RestWriter::Finish() && {
  json_ += "]}";
  const std::optional<size_t> json_length = has_binary_ ? std::optional(json_.size()) : std::nullopt;
  size_t size = json_.size();
  for (const std::string_view part : binary_) size += part.size();
  json_.reserve(size);
  for (const std::string_view part : binary_) json_ += part;
  return {.bytes = std::move(json_), .json_length = json_length};
}

}  // namespace spillway::protocols
