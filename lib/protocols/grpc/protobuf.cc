#include "lib/protocols/grpc/protobuf.h"

#include <google/protobuf/io/coded_stream.h>

#include <array>
#include <bit>

namespace spillway::protocols {
namespace {

using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

// A tag is a field's number above three bits of its wire type.
enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kLengthDelimited = 2, kFixed32 = 5 };
constexpr uint32_t kTypeBits = 3;
constexpr size_t kLongestVarint = 10;

CodedInputStream InputOf(std::string_view bytes) {
  return CodedInputStream(reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<int>(bytes.size()));
}

void AppendTag(std::string& out, uint32_t number, WireType type) {
  AppendVarint(out, (number << kTypeBits) | type);
}

}  // namespace

std::optional<ProtoField> ProtoReader::Next() {
  if (rest_.empty()) return std::nullopt;
  CodedInputStream input = InputOf(rest_);
  const uint32_t tag = input.ReadTagNoLastTag();
  const uint32_t type = tag & ((1U << kTypeBits) - 1);
  ProtoField field{.number = tag >> kTypeBits};
  int size = 0;
  if (field.number == 0 || (type == kLengthDelimited && !input.ReadVarintSizeAsInt(&size)))
    return std::nullopt;
  const int start = input.CurrentPosition();
  if (type == kVarint) {
    if (!input.ReadVarint64(&field.varint)) return std::nullopt;
  } else if (type == kLengthDelimited) {
    field.kind = ProtoField::Kind::kBytes;
  } else if (type == kFixed32 || type == kFixed64) {
    field.kind = ProtoField::Kind::kFixed;
    size = type == kFixed32 ? sizeof(uint32_t) : sizeof(uint64_t);
  } else {
    return std::nullopt;
  }
  if (!input.Skip(size)) return std::nullopt;
  field.whole = rest_.substr(0, input.CurrentPosition());
  field.bytes = field.whole.substr(start);
  rest_.remove_prefix(field.whole.size());
  return field;
}

std::optional<uint64_t> TakeVarint(std::string_view& packed) {
  CodedInputStream input = InputOf(packed);
  uint64_t value = 0;
  if (!input.ReadVarint64(&value)) return std::nullopt;
  packed.remove_prefix(input.CurrentPosition());
  return value;
}

std::optional<std::string_view> BytesAt(std::string_view message, std::span<const uint32_t> path) {
  if (path.empty()) return message;
  std::optional<std::string_view> found;
  ProtoReader reader(message);
  while (const std::optional<ProtoField> field = reader.Next()) {
    if (field->HasBytesAt(path.front())) found = field->bytes;
  }
  return found && reader.IsDone() ? BytesAt(*found, path.subspan(1)) : std::nullopt;
}

uint64_t VarintAt(std::string_view message, uint32_t number) {
  uint64_t value = 0;
  for (ProtoReader reader(message); const std::optional<ProtoField> field = reader.Next();) {
    if (field->number == number) value = field->varint;
  }
  return value;
}

void AppendVarint(std::string& out, uint64_t value) {
  std::array<uint8_t, kLongestVarint> bytes{};
  const uint8_t* const end = CodedOutputStream::WriteVarint64ToArray(value, bytes.data());
  out.append(reinterpret_cast<const char*>(bytes.data()), end - bytes.data());
}

void AppendVarintField(std::string& out, uint32_t number, uint64_t value) {
  AppendTag(out, number, kVarint);
  AppendVarint(out, value);
}

void AppendDoubleField(std::string& out, uint32_t number, double value) {
  AppendTag(out, number, kFixed64);
  const auto bytes = std::bit_cast<std::array<char, sizeof value>>(value);
  out.append(bytes.data(), bytes.size());
}

void AppendBytesField(std::string& out, uint32_t number, std::string_view bytes) {
  StartBytesField(out, number, bytes.size());
  out += bytes;
}

void StartBytesField(std::string& out, uint32_t number, size_t size) {
  AppendTag(out, number, kLengthDelimited);
  AppendVarint(out, size);
}

}  // namespace spillway::protocols
