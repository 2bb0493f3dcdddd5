#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

// Reads and writes protobuf field by field, on libprotobuf's coded streams. Unlike a generated class, this
// copies no tensor to look at a request, and passes on fields that it does not know as they came.

namespace spillway::protocols {

struct ProtoField {
  enum class Kind : uint8_t { kVarint, kFixed, kBytes };

  uint32_t number = 0;
  Kind kind = Kind::kVarint;
  uint64_t varint = 0;
  std::string_view bytes;  // The value as it is encoded, without any length.
  std::string_view whole;  // The field with its tag.

  [[nodiscard]] bool HasBytesAt(uint32_t wanted) const { return number == wanted && kind == Kind::kBytes; }
};

class ProtoReader {
 public:
  explicit ProtoReader(std::string_view message) : rest_(message) {}

  // Nullopt at the end of the message, or at a fault.
  std::optional<ProtoField> Next();
  // Whether the whole message has been read, and found sound.
  [[nodiscard]] bool IsDone() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

// Takes one varint off the front of `packed`. Nullopt if there is none.
std::optional<uint64_t> TakeVarint(std::string_view& packed);

// The bytes of the field that `path` leads to through nested messages. Of repeated ones, the last counts.
std::optional<std::string_view> BytesAt(std::string_view message, std::span<const uint32_t> path);
inline std::string_view BytesAt(std::string_view message, uint32_t number) {
  return BytesAt(message, {&number, 1}).value_or("");
}
uint64_t VarintAt(std::string_view message, uint32_t number);

void AppendVarint(std::string& out, uint64_t value);
void AppendVarintField(std::string& out, uint32_t number, uint64_t value);
void AppendDoubleField(std::string& out, uint32_t number, double value);
void AppendBytesField(std::string& out, uint32_t number, std::string_view bytes);
// Starts a field whose `size` bytes the caller appends next.
void StartBytesField(std::string& out, uint32_t number, size_t size);

}  // namespace spillway::protocols
