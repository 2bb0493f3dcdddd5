#include "lib/protocols/grpc/typed_contents.h"

#include "lib/protocols/grpc/protobuf.h"

namespace spillway::protocols {
namespace {

// The fields of InferTensorContents. Integers of 8 and 16 bits go with those of 32.
enum Field : uint8_t { kNone, kBools, kInts, kInt64s, kUints, kUint64s, kFloats, kDoubles, kStrings };

Field FieldFor(const Datatype& type) {
  const std::string_view name = type.quoted.substr(1);
  const bool is_wide = type.width == sizeof(uint64_t);
  if (name.starts_with("BOOL")) return kBools;
  if (name.starts_with("INT")) return is_wide ? kInt64s : kInts;
  if (name.starts_with("UINT")) return is_wide ? kUint64s : kUints;
  if (type.width == 0) return kStrings;
  if (type.width == sizeof(uint16_t)) return kNone;
  return is_wide ? kDoubles : kFloats;
}

// The integer that `raw` is, widened to 64 bits as a varint has it.
uint64_t Widen(std::string_view raw, Field field) {
  uint64_t value = 0;
  raw.copy(reinterpret_cast<char*>(&value), raw.size());
  const uint64_t sign = field == kInts ? uint64_t{1} << ((8 * raw.size()) - 1) : 0;
  return (value ^ sign) - sign;
}

// Returns false if a value does not fit the type.
bool AppendIntegers(std::string_view varints, const Datatype& type, Field field, std::string& raw) {
  while (const std::optional<uint64_t> value = TakeVarint(varints)) {
    const std::string_view low(reinterpret_cast<const char*>(&*value), type.width);
    if (Widen(low, field) != *value) return false;
    raw += low;
  }
  return varints.empty();
}

}  // namespace

bool HasTypedForm(const Datatype* type) { return type != nullptr && FieldFor(*type) != kNone; }

// Numbers come packed in one field as a rule, but may come in several, or one in each.
std::optional<std::string_view> RawFromTyped(const Datatype& type, std::string_view contents,
                                             std::forward_list<std::string>& storage) {
  const Field wanted = FieldFor(type);
  const bool is_real = wanted == kFloats || wanted == kDoubles;
  std::string raw;
  ProtoReader reader(contents);
  while (const std::optional<ProtoField> field = reader.Next()) {
    const ProtoField::Kind single = is_real ? ProtoField::Kind::kFixed : ProtoField::Kind::kVarint;
    const bool is_packed = field->kind == ProtoField::Kind::kBytes;
    if (field->number != wanted || (!is_packed && (field->kind != single || wanted == kStrings)))
      return std::nullopt;
    if (is_real) {
      if (field->whole.size() == contents.size()) return field->bytes;
      raw += field->bytes;
    } else if (wanted == kStrings) {
      const auto size = static_cast<uint32_t>(field->bytes.size());
      raw.append(reinterpret_cast<const char*>(&size), sizeof size).append(field->bytes);
    } else if (!AppendIntegers(field->bytes, type, wanted, raw)) {
      return std::nullopt;
    }
  }
  if (!reader.IsDone()) return std::nullopt;
  return storage.emplace_front(std::move(raw));
}

std::string TypedFromRaw(const Datatype& type, std::string_view raw) {
  const Field field = FieldFor(type);
  std::string contents;
  if (raw.empty()) return contents;
  if (field == kFloats || field == kDoubles) {
    AppendBytesField(contents, field, raw);
  } else if (field == kStrings) {
    for (Elements rest = Elements::Binary(&type, raw); rest.size_in_bytes() > 0;)
      AppendBytesField(contents, field, rest.Take(1).data().substr(sizeof(uint32_t)));
  } else {
    std::string varints;
    for (size_t at = 0; at < raw.size(); at += type.width)
      AppendVarint(varints, Widen(raw.substr(at, type.width), field));
    AppendBytesField(contents, field, varints);
  }
  return contents;
}

}  // namespace spillway::protocols
