#pragma once

#include <cstdint>

#include <forward_list>
#include <optional>
#include <string>
#include <string_view>

#include "lib/protocols/json_text.h"

namespace spillway::protocols {

// An Open Inference datatype. The converters append one element, and return false if it has no exact form on
// the other side.
struct Datatype {
  std::string_view quoted;
  size_t width;  // Zero for BYTES, whose elements each start with their length.
  bool (*to_text)(std::string_view bytes, std::string& text);
  bool (*to_binary)(std::string_view text, std::string& bytes);
};

// The Open Inference datatype whose JSON string, quotes included, is `quoted`; null if there is none.
const Datatype* FindDatatype(std::string_view quoted);

// A view of a tensor's elements in row-major order: either JSON values and the commas between them, or the
// binary extension's bytes.
class Elements {
 public:
  // What Count finds out about the elements.
  struct Census {
    size_t count = 0;
    size_t longest = 0;  // The bytes in the longest string element.
  };

  Elements() = default;
  static Elements Binary(const Datatype* type, std::string_view bytes) { return {type, bytes, true}; }
  // Views a flat or nested JSON array. Returns nullopt if it holds objects or empty arrays.
  static std::optional<Elements> FromArray(const Datatype* type, const JsonSpan& array);

  // Counts the whole tensor's elements; call it before any Take. Returns nullopt if the bytes do not divide
  // into whole elements.
  [[nodiscard]] std::optional<Census> Count() const;
  // Takes the first `count` elements off the front. There must be that many.
  Elements Take(size_t count);

  // Appends the elements as JSON text or as binary, converting them exactly if they are in the other form. A
  // failure may leave some appended.
  Result<> AppendText(std::string& text) const;
  Result<> AppendBinary(std::string& bytes) const;
  // The elements in binary: their own bytes, or else a string that is added to `storage`.
  Result<std::string_view> AsBinary(std::forward_list<std::string>& storage) const;

  [[nodiscard]] bool is_binary() const { return is_binary_; }
  [[nodiscard]] std::string_view data() const { return data_; }
  [[nodiscard]] size_t size_in_bytes() const { return data_.size(); }

 private:
  Elements(const Datatype* type, std::string_view data, bool is_binary)
      : type_(type), data_(data), is_binary_(is_binary) {}

  std::optional<std::string_view> TakeOne();

  const Datatype* type_ = nullptr;
  std::string_view data_;
  bool is_binary_ = false;
  bool has_strings_ = false;
  bool is_nested_ = false;  // Brackets lie among the values.
  size_t text_count_ = 0;
};

}  // namespace spillway::protocols
