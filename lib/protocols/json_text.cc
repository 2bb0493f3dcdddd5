#include "lib/protocols/json_text.h"

#include <algorithm>
#include <cstring>

#include "lib/api/json.h"

namespace spillway::protocols {
namespace {

bool IsSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

// Whether a character is a mark: a quote, a bracket or a brace. [ differs from { by one
// bit, as ] does from }.
bool IsMark(char c) { return c == '"' || (c | 0x20) == '{' || (c | 0x20) == '}'; }

// Steps over `kVectors` vectors of `kWidth` at a time while they hold no mark, and counts their commas.
template <size_t kWidth, size_t kVectors>
[[gnu::always_inline]] inline size_t SkipBlocks(std::string_view text, size_t at, size_t& commas) {
  static_assert(kWidth * kVectors <= UINT8_MAX, "their commas are counted in a byte");
  using Vector [[gnu::vector_size(kWidth)]] = signed char;
  size_t counted = 0;
  for (; at + (kVectors * kWidth) <= text.size(); at += kVectors * kWidth) {
    Vector marks{};
    Vector found{};
#pragma unroll
    for (size_t i = 0; i < kVectors; ++i) {
      Vector characters{};
      std::memcpy(&characters, text.data() + at + (i * kWidth), kWidth);
      const Vector folded = characters | 0x20;
      marks |= (characters == '"') | (folded == '{') | (folded == '}');
      found -= characters == ',';  // True is -1.
    }
    if (__builtin_reduce_or(marks) != 0) break;
    counted += static_cast<unsigned char>(__builtin_reduce_add(found));
  }
  commas += counted;
  return at;
}

// Most of the time that a large tensor takes is here, so it is compiled for AVX2 too. AVX-512's masks made
// it twice as slow. The choice between the two is made before ThreadSanitizer has started, which that does
// not survive.
#if defined(__x86_64__) && !__has_feature(thread_sanitizer)
[[gnu::target_clones("avx2", "default")]]
#endif
size_t SkipLongRun(std::string_view text, size_t at, size_t& commas) {
  return SkipBlocks<32, 7>(text, at, commas);
}

// The position of the next mark, or the text's size. Large steps are tried only once small ones have paid.
size_t SkipNumbers(std::string_view text, size_t at, size_t& commas) {
  constexpr size_t kShortRun = 64;

  const size_t short_run_end = std::min(at + kShortRun, text.size());
  at = SkipBlocks<16, 1>(text.substr(0, short_run_end), at, commas);
  if (at == short_run_end) at = SkipBlocks<16, 1>(text, SkipLongRun(text, at, commas), commas);
  for (; at < text.size() && !IsMark(text[at]); ++at) commas += text[at] == ',' ? 1 : 0;
  return at;
}

// Whether JSON writes `text` as it is.
bool IsPlain(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; });
}

}  // namespace

JsonValue::JsonValue(std::string_view document) : document_(document) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (document.starts_with(kByteOrderMark)) at_ = kByteOrderMark.size();
  SkipSpace();
}

JsonSpan JsonValue::Scan() {
  JsonSpan span;
  const size_t start = at_;
  const char first = at_ < document_.size() ? document_[at_] : '\0';
  if (first == '[' || first == '{') {
    SkipContainer(span);
  } else if (first == '"') {
    at_ = EndOfString(document_, at_);
  } else {
    const auto ends_word = [](char c) { return IsMark(c) || IsSpace(c) || c == ',' || c == ':'; };
    while (at_ < document_.size() && !ends_word(document_[at_])) ++at_;
  }
  // Every value lies inside the document's object, so none reaches the end.
  if (at_ == start || at_ == document_.size()) Stop(Fault::kSyntax);
  if (fault_ != Fault::kNone) return {};
  span.text = document_.substr(start, at_ - start);
  SkipSpace();
  return span;
}

void JsonValue::SkipContainer(JsonSpan& span) {
  int level = 0;
  uint64_t objects = 0;  // A stack, with a bit for each open bracket that is set for a brace.
  while (at_ < document_.size()) {
    SkipMark(span, level, objects);
    if (level == 0) return;
    at_ = SkipNumbers(document_, at_, span.commas);
  }
}

void JsonValue::SkipMark(JsonSpan& span, int& level, uint64_t& objects) {
  const char mark = document_[at_];
  if (mark == '"') {
    span.has_strings = true;
    at_ = EndOfString(document_, at_);
    return;
  }
  ++at_;
  if (mark == ']' || mark == '}') {
    if (((objects & 1U) == 1) != (mark == '}')) Stop(Fault::kSyntax);
    objects >>= 1U;
    --level;
    return;
  }
  SkipSpace();
  span.has_objects = span.has_objects || mark == '{';
  span.has_inner_arrays = span.has_inner_arrays || level > 0;
  span.has_empty_arrays = span.has_empty_arrays || document_.substr(at_).starts_with(']');
  objects = (objects << 1U) | (mark == '{' ? 1U : 0U);
  if (depth_ + ++level > kMaxNesting) Stop(Fault::kTooDeep);
}

bool JsonValue::Take(char expected) {
  if (at_ == document_.size() || document_[at_] != expected) return false;
  ++at_;
  SkipSpace();
  return true;
}

std::string_view JsonValue::TakeKey() {
  const std::string_view key = Text();
  if (key.starts_with('"') && Take(':')) return key.substr(1, key.size() - 2);
  Stop(Fault::kSyntax);
  return "";
}

void JsonValue::SkipSpace() {
  while (at_ < document_.size() && IsSpace(document_[at_])) ++at_;
}

// The document is cut here, so that everything after finds it at an end.
void JsonValue::Stop(Fault fault) {
  if (fault_ == Fault::kNone) fault_ = fault;
  document_ = document_.substr(0, at_);
}

Result<> JsonValue::Finish() const {
  if (fault_ == Fault::kNone && at_ == document_.size()) return {};
  return Error{.message = fault_ == Fault::kTooDeep
                              ? std::format("the JSON nests deeper than {} levels", kMaxNesting)
                              : std::format("the body is not valid JSON at byte {}", at_),
               .code = 400};
}

std::string_view FieldOf(std::string_view text, std::string_view key) {
  std::string_view found;
  const Result<> read = ReadObject(text, [&](std::string_view name, JsonValue& field) {
    if (name == key) found = field.Text();
  });
  return read.ok() ? found : "";
}

std::optional<std::string> ReplaceField(std::string_view text, std::string_view key, std::string_view value) {
  const std::string_view old = FieldOf(text, key);
  if (old.empty()) return std::nullopt;
  return Splice(text, old, Dump(value));
}

std::string Splice(std::string_view text, std::string_view part, std::string_view replacement) {
  const size_t start = part.data() - text.data();
  std::string spliced;
  spliced.reserve(text.size() + replacement.size());
  spliced.append(text.substr(0, start)).append(replacement).append(text.substr(start + part.size()));
  return spliced;
}

bool AppendFieldWithin(size_t limit, std::string& json, std::string_view key, std::string_view value) {
  if (json.size() + key.size() + value.size() > limit) return false;
  AppendField(json, key, value);
  return true;
}

void AppendField(std::string& json, std::string_view key, std::string_view value) {
  json.append(",\"").append(key).append("\":").append(value);
}

std::optional<std::string> Quote(std::string_view text) try {
  if (IsPlain(text)) return std::string("\"").append(text).append("\"");
  return Json(text).dump();
} catch (const Json::type_error&) {
  return std::nullopt;
}

std::optional<std::string> Unquote(std::string_view json) {
  if (!json.starts_with('"')) return std::nullopt;
  if (const std::string_view inside = json.substr(1, json.size() - 2);
      json.size() > 1 && json.ends_with('"') && IsPlain(inside))
    return std::string(inside);
  const Json text = Json::parse(json, nullptr, false);
  return text.is_string() ? std::optional(text.get<std::string>()) : std::nullopt;
}

size_t EndOfString(std::string_view json, size_t quote) {
  for (size_t at = json.find('"', quote + 1); at != std::string_view::npos; at = json.find('"', at + 1)) {
    const size_t backslashes = at - 1 - json.find_last_not_of('\\', at - 1);
    if (backslashes % 2 == 0) return at + 1;
  }
  return json.size();
}

std::string_view Trim(std::string_view json) {
  while (!json.empty() && IsSpace(json.front())) json.remove_prefix(1);
  while (!json.empty() && IsSpace(json.back())) json.remove_suffix(1);
  return json;
}

}  // namespace spillway::protocols
