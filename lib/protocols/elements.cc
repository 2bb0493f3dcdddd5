#include "lib/protocols/elements.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace spillway::protocols {

namespace {

static_assert(std::endian::native == std::endian::little, "binary tensors are little-endian");

template <typename T>
T Load(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

template <typename T>
bool Store(T value, std::string& bytes) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  return true;
}

// A float is written as the double that it equals, since servers read JSON numbers as doubles.
template <typename T>
bool Print(T value, std::string& text) {
  std::array<char, 32> digits{};
  const std::string_view printed(digits.begin(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  text += printed;
  if constexpr (std::is_floating_point_v<T>) {
    if (printed.find_first_of(".e") == std::string_view::npos) text += ".0";  // Keeps the sign of -0.
    return std::isfinite(value);
  }
  return true;
}

template <typename T>
constexpr Datatype Integer(std::string_view quoted) {
  return {.quoted = quoted,
          .width = sizeof(T),
          .to_text = [](std::string_view bytes, std::string& text) { return Print(Load<T>(bytes), text); },
          .to_binary =
              [](std::string_view text, std::string& bytes) {
                const std::optional<T> value = ReadNumber<T>(text);
                return value && Store(*value, bytes);
              }};
}

template <typename T>
constexpr Datatype Real(std::string_view quoted) {
  return {.quoted = quoted,
          .width = sizeof(T),
          .to_text = [](std::string_view bytes,
                        std::string& text) { return Print(static_cast<double>(Load<T>(bytes)), text); },
          .to_binary =
              [](std::string_view text, std::string& bytes) {
                // Some servers write NaN as null.
                const std::optional<double> value = text == "null" ? std::nan("") : ReadNumber<double>(text);
                return value && Store(static_cast<T>(*value), bytes);
              }};
}

constexpr Datatype kBool{
    .quoted = R"("BOOL")",
    .width = 1,
    .to_text = [](std::string_view bytes,
                  std::string& text) { return !text.append(bytes[0] == 0 ? "false" : "true").empty(); },
    .to_binary =
        [](std::string_view text, std::string& bytes) {
          return (text == "true" || text == "false") && Store(text == "true", bytes);
        }};

constexpr Datatype kBytes{.quoted = R"("BYTES")",
                          .width = 0,
                          .to_text =
                              [](std::string_view bytes, std::string& text) {
                                const std::optional<std::string> quoted =
                                    Quote(bytes.substr(sizeof(uint32_t)));
                                if (quoted) text += *quoted;
                                return quoted.has_value();
                              },
                          .to_binary =
                              [](std::string_view text, std::string& bytes) {
                                const std::optional<std::string> content = Unquote(text);
                                if (!content) return false;
                                Store(static_cast<uint32_t>(content->size()), bytes);
                                bytes += *content;
                                return true;
                              }};

constexpr std::array kDatatypes{Real<float>(R"("FP32")"),
                                Integer<int64_t>(R"("INT64")"),
                                kBytes,
                                kBool,
                                Integer<int8_t>(R"("INT8")"),
                                Integer<int16_t>(R"("INT16")"),
                                Integer<int32_t>(R"("INT32")"),
                                Integer<uint8_t>(R"("UINT8")"),
                                Integer<uint16_t>(R"("UINT16")"),
                                Integer<uint32_t>(R"("UINT32")"),
                                Integer<uint64_t>(R"("UINT64")"),
                                Real<_Float16>(R"("FP16")"),
                                Real<__bf16>(R"("BF16")"),
                                Real<double>(R"("FP64")")};

void AppendWithoutBrackets(std::string_view nested, std::string& flat) {
  for (size_t at = 0; at < nested.size(); ++at) {
    const char c = nested[at];
    if (c == '"') {
      const size_t end = EndOfString(nested, at);
      flat += nested.substr(at, end - at);
      at = end - 1;
    } else if (c != '[' && c != ']') {
      flat += c;
    }
  }
}

std::string_view WithoutBrackets(std::string_view element) {
  constexpr std::string_view kAround = "[] \n\r\t";
  element.remove_prefix(std::min(element.find_first_not_of(kAround), element.size()));
  return element.substr(0, element.find_last_not_of(kAround) + 1);
}

Error Unconvertible(const Datatype* type, std::string_view why) {
  return {.message = std::format("a {} tensor {}", type == nullptr ? "binary" : type->quoted, why),
          .code = 400};
}

}  // namespace

const Datatype* FindDatatype(std::string_view quoted) {
  const auto* const found = std::ranges::find(kDatatypes, quoted, &Datatype::quoted);
  return found == kDatatypes.end() ? nullptr : found;
}

std::optional<Elements> Elements::FromArray(const Datatype* type, const JsonSpan& array) {
  if (!array.text.starts_with('[') || array.has_objects || (array.has_inner_arrays && array.has_empty_arrays))
    return std::nullopt;
  Elements elements(type, Inside(array.text), false);
  elements.has_strings_ = array.has_strings;
  elements.is_nested_ = array.has_inner_arrays;
  elements.text_count_ = array.commas + 1;
  return elements;
}

std::optional<Elements::Census> Elements::Count() const {
  if (data_.empty()) return Census{};
  if (is_binary_ && type_ == nullptr) return std::nullopt;
  if (is_binary_ && type_->width > 0) {
    return data_.size() % type_->width == 0 ? std::optional(Census{.count = data_.size() / type_->width})
                                            : std::nullopt;
  }
  if (!is_binary_ && data_.back() == ',') return std::nullopt;
  if (!is_binary_ && !has_strings_) return Census{.count = text_count_};

  Census census;
  for (Elements rest = *this; !rest.data_.empty(); ++census.count) {
    const std::optional<std::string_view> element = rest.TakeOne();
    if (!element) return std::nullopt;
    census.longest = std::max(census.longest, element->size());
  }
  return census;
}

// Nothing if a binary element is cut short.
std::optional<std::string_view> Elements::TakeOne() {
  size_t size = 0;
  if (!is_binary_) {
    while (size < data_.size() && data_[size] != ',')
      size = data_[size] == '"' ? EndOfString(data_, size) : size + 1;
  } else if (type_->width > 0) {
    size = type_->width;
  } else {
    size = sizeof(uint32_t) + (data_.size() < sizeof(uint32_t) ? 0 : size_t{Load<uint32_t>(data_)});
  }
  if (size > data_.size()) return std::nullopt;
  const std::string_view element = data_.substr(0, size);
  data_.remove_prefix(std::min(data_.size(), size + (is_binary_ ? 0 : 1)));
  return element;
}

Elements Elements::Take(size_t count) {
  Elements taken = *this;
  size_t size = 0;
  if (is_binary_ && count > 0 && type_->width > 0) {
    size = count * type_->width;
    data_.remove_prefix(size);
  } else {
    for (; count > 0; --count) {
      if (const auto element = TakeOne()) size = element->end() - taken.data_.begin();
    }
  }
  taken.data_ = taken.data_.substr(0, size);
  return taken;
}

Result<> Elements::AppendText(std::string& text) const {
  if (!is_binary_) {
    if (is_nested_) AppendWithoutBrackets(data_, text);
    if (!is_nested_) text += data_;
    return {};
  }
  if (type_ == nullptr) return Unconvertible(type_, "has an unknown datatype");
  for (Elements rest = *this; !rest.data_.empty();) {
    const std::optional<std::string_view> element = rest.TakeOne();
    if (!element) return Unconvertible(type_, "ends in the middle of an element");
    if (!type_->to_text(*element, text)) {
      return Unconvertible(type_,
                           "holds NaN, infinity or bytes that are not UTF-8, and the server reads only JSON");
    }
    if (!rest.data_.empty()) text += ',';
  }
  return {};
}

Result<std::string_view> Elements::AsBinary(std::forward_list<std::string>& storage) const {
  if (is_binary_) return data_;
  if (const Result<> appended = AppendBinary(storage.emplace_front()); !appended.ok())
    return appended.error();
  return std::string_view(storage.front());
}

Result<> Elements::AppendBinary(std::string& bytes) const {
  if (is_binary_) {
    bytes += data_;
    return {};
  }
  for (Elements rest = *this; !rest.data_.empty();) {
    if (type_ == nullptr || !type_->to_binary(WithoutBrackets(rest.TakeOne().value_or("")), bytes)) {
      return Unconvertible(type_, "holds a value of another type");
    }
  }
  return {};
}

}  // namespace spillway::protocols
