#include "lib/net/http_message.h"

#include <algorithm>

#include "lib/net/resize/resize.h"

namespace spillway::net {

Headers::Headers(std::initializer_list<std::pair<std::string_view, std::string_view>> fields) {
  for (const auto& [name, value] : fields) Add(name, value);
}

Headers Headers::FromText(std::string_view text) {
  Headers headers;
  headers.text_ = text;
  return headers;
}

void Headers::Add(std::string_view name, std::string_view value) {
  constexpr size_t kUsualSize = 256;
  if (text_.empty()) text_.reserve(kUsualSize);
  // Sizing once is much quicker than appending each part.
  const size_t start = text_.size();
  ResizeWithoutZeroing(text_, start + name.size() + value.size() + std::string_view(": \r\n").size());
  char* out = std::ranges::copy(name, &text_[start]).out;
  out = std::ranges::copy(std::string_view(": "), out).out;
  out = std::ranges::transform(value, out, [](char c) { return c == '\r' || c == '\n' ? ' ' : c; }).out;
  std::ranges::copy(std::string_view("\r\n"), out);
}

void Headers::Set(std::string_view name, std::string_view value) {
  Remove(name);
  Add(name, value);
}

void Headers::Remove(std::string_view name) {
  RemoveIf([name](const Field& field) { return EqualsIgnoringCase(field.name, name); });
}

std::optional<std::string_view> Headers::Find(std::string_view name) const {
  for (size_t at = 0; at < text_.size();) {
    const Field field = FieldAt(at);
    if (EqualsIgnoringCase(field.name, name)) return field.value;
    at += field.line.size();
  }
  return std::nullopt;
}

std::map<std::string, std::string> Headers::Combined() const {
  std::map<std::string, std::string> values;
  ForEach([&](const Field& field) {
    std::string name(field.name);
    for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    const auto [entry, is_new] = values.try_emplace(name);
    entry->second.append(is_new ? "" : ",").append(field.value);
  });
  return values;
}

Headers::Field Headers::FirstIn(std::string_view text) {
  const std::string_view line = text.substr(0, text.find('\n') + 1);
  const size_t colon = line.find(':');
  return {
      .name = line.substr(0, colon), .value = line.substr(colon + 2, line.size() - colon - 4), .line = line};
}

void AppendContentLength(std::string& head, size_t length) {
  head.append("Content-Length: ").append(std::to_string(length)).append("\r\n");
}

}  // namespace spillway::net
