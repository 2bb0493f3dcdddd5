#include "lib/protocols/grpc/parameters.h"

#include <cmath>

#include "lib/protocols/grpc/protobuf.h"
#include "lib/protocols/json_text.h"

namespace spillway::protocols {
namespace {

enum EntryField : uint8_t { kKey = 1, kValue = 2 };
enum ParameterField : uint8_t { kBool = 1, kInt64 = 2, kString = 3, kDouble = 4, kUint64 = 5 };

}  // namespace

bool ReadParameter(std::string_view entry, Json& parameters) {
  const std::string_view key = BytesAt(entry, kKey);
  if (!Quote(key)) return false;
  Json& value = parameters[key] = nullptr;
  ProtoReader reader(BytesAt(entry, kValue));
  while (const std::optional<ProtoField> field = reader.Next()) {
    if (field->number == kBool) {
      value = field->varint != 0;
    } else if (field->number == kInt64) {
      value = static_cast<int64_t>(field->varint);
    } else if (field->number == kUint64) {
      value = field->varint;
    } else if (field->HasBytesAt(kString) && Quote(field->bytes)) {
      value = field->bytes;
    } else if (double number = 0; field->number == kDouble && field->bytes.size() == sizeof number) {
      field->bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
      if (!std::isfinite(number)) return false;
      value = number;
    } else {
      return false;
    }
  }
  return reader.IsDone();
}

Result<> AppendParameters(std::string& message, uint32_t field, const Json& parameters, bool is_reply) {
  if (!parameters.is_object()) return {};
  for (const auto& [key, value] : parameters.items()) {
    if (value.is_null() || key.starts_with("binary_data")) continue;
    std::string parameter;
    if (value.is_boolean()) {
      AppendVarintField(parameter, kBool, value == true ? 1 : 0);
    } else if (value.is_number_integer()) {
      // Not all servers know the unsigned kind.
      const bool needs_unsigned = value.is_number_unsigned() && value.get<uint64_t>() > INT64_MAX;
      AppendVarintField(parameter, needs_unsigned ? kUint64 : kInt64, value.get<uint64_t>());
    } else if (value.is_number()) {
      AppendDoubleField(parameter, kDouble, value.get<double>());
    } else if (value.is_string() || is_reply) {
      AppendBytesField(parameter, kString, value.is_string() ? value.get<std::string>() : Dump(value));
    } else {
      return Error{
          .message = std::format("the parameter {} is a list or an object, and the server speaks only gRPC, "
                                 "which has neither",
                                 Dump(key.substr(0, 200))),
          .code = 400};
    }
    std::string entry;
    AppendBytesField(entry, kKey, key);
    AppendBytesField(entry, kValue, parameter);
    AppendBytesField(message, field, entry);
  }
  return {};
}

}  // namespace spillway::protocols
