#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lib/api/result.h"

// Finds the parts of a JSON text without converting or copying them. A parser spends its time on the numbers,
// which here are stepped over many at a time and left for the model server to check. So NaN passes too.

namespace spillway::protocols {

inline constexpr int kMaxNesting = 64;

// A value's text, and what was seen in stepping over it.
struct JsonSpan {
  std::string_view text;
  size_t commas = 0;  // Outside strings.
  bool has_strings = false;
  bool has_objects = false;
  bool has_inner_arrays = false;
  bool has_empty_arrays = false;
};

// A position in a document. A visitor receives it at the start of a value, and may make at most one method
// call on it. Keys are as written, without their quotes. After a syntax or depth error, nothing more is
// visited and every text is empty.
class JsonValue {
 public:
  explicit JsonValue(std::string_view document);

  // Steps over the value, and returns its text and what it contains.
  JsonSpan Scan();
  std::string_view Text() { return Scan().text; }

  // EachField visits an object's fields, and EachItem an array's items. Both return false, and visit nothing,
  // if the value is of another type.
  template <typename Visitor>
  bool EachField(Visitor visit) {
    return Each('{', '}', [&] {
      const std::string_view key = TakeKey();
      Visit([&] { visit(key, *this); });
    });
  }
  template <typename Visitor>
  bool EachItem(Visitor visit) {
    return Each('[', ']', [&] { Visit([&] { visit(*this); }); });
  }

  // Whether the whole document has been read, and found sound.
  [[nodiscard]] Result<> Finish() const;

 private:
  enum class Fault : uint8_t { kNone, kSyntax, kTooDeep };

  template <typename Member>
  bool Each(char open, char close, Member read_member) {
    if (!Take(open)) return false;
    if (++depth_ > kMaxNesting) Stop(Fault::kTooDeep);
    if (!Take(close)) {
      do {
        read_member();
      } while (Take(','));
      if (!Take(close)) Stop(Fault::kSyntax);
    }
    --depth_;
    return true;
  }

  template <typename Visitor>
  void Visit(Visitor visit) {
    const size_t start = at_;
    if (fault_ == Fault::kNone) visit();
    if (at_ == start) Scan();
  }

  bool Take(char expected);
  std::string_view TakeKey();
  void SkipSpace();
  void SkipContainer(JsonSpan& span);
  void SkipMark(JsonSpan& span, int& level, uint64_t& objects);
  void Stop(Fault fault);

  std::string_view document_;
  size_t at_ = 0;
  int depth_ = 0;
  Fault fault_ = Fault::kNone;
};

// Visits the fields of the object that `text` is.
template <typename Visitor>
Result<> ReadObject(std::string_view text, Visitor visit) {
  JsonValue document(text);
  if (!document.EachField(visit)) return Error{.message = "the body is not a JSON object", .code = 400};
  return document.Finish();
}

// The text of the top-level field `key`. Empty unless `text` is an object that has it.
std::string_view FieldOf(std::string_view text, std::string_view key);

// Returns the object `text` with its top-level field `key` set to the string `value`, or nullopt if it has
// no such field.
std::optional<std::string> ReplaceField(std::string_view text, std::string_view key, std::string_view value);

// `text` with `replacement` in place of `part`, which points into it.
std::string Splice(std::string_view text, std::string_view part, std::string_view replacement);

// Appends `,"key":value`.
void AppendField(std::string& json, std::string_view key, std::string_view value);

// Like AppendField, unless `json` would then be longer than `limit`. Returns whether it appended.
[[nodiscard]] bool AppendFieldWithin(size_t limit, std::string& json, std::string_view key,
                                     std::string_view value);

// Convert text to a JSON string, and back. Both return nullopt for text that is not UTF-8.
std::optional<std::string> Quote(std::string_view text);
std::optional<std::string> Unquote(std::string_view json);

// The position after the string that opens at `quote`, or the text's size if it never closes.
size_t EndOfString(std::string_view json, size_t quote);

// Returns `json` without the white space at either end.
std::string_view Trim(std::string_view json);

// What lies between an array's brackets.
inline std::string_view Inside(std::string_view array) { return Trim(array.substr(1, array.size() - 2)); }

// The number that is the whole of `text`, if it fits.
template <typename Number>
std::optional<Number> ReadNumber(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace spillway::protocols
