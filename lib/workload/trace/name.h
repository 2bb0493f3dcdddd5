#pragma once

#include <algorithm>
#include <cctype>
#include <initializer_list>

#include "lib/text/text_file.h"

namespace spillway {

// A column's or a metric's name as words, so that "Requests/s" and "requestsPerSecond" can be compared with a
// list.
class Name {
 public:
  using Phrases = std::initializer_list<std::string_view>;

  explicit Name(std::string_view text) {
    for (size_t i = 0; i < text.size(); ++i) {
      const auto c = static_cast<unsigned char>(text[i]);
      const bool hump =
          i > 0 && std::isupper(c) != 0 && std::islower(static_cast<unsigned char>(text[i - 1])) != 0;
      if ((hump || std::isalnum(c) == 0) && !words_.ends_with(' ')) words_ += ' ';
      if (c == '/') words_ += "per ";
      if (std::isalnum(c) != 0) words_ += static_cast<char>(std::tolower(c));
    }
    if (!words_.ends_with(' ')) words_ += ' ';
  }

  bool operator==(const Name&) const = default;
  [[nodiscard]] bool Is(Phrases names) const { return std::ranges::find(names, Trim(words_)) != names.end(); }
  [[nodiscard]] bool Has(Phrases phrases) const {
    return std::ranges::any_of(
        phrases, [&](std::string_view phrase) { return words_.find(Spaced(phrase)) != std::string::npos; });
  }
  [[nodiscard]] bool EndsWith(Phrases phrases) const {
    return std::ranges::any_of(phrases,
                               [&](std::string_view phrase) { return words_.ends_with(Spaced(phrase)); });
  }

 private:
  static std::string Spaced(std::string_view phrase) { return ' ' + std::string(phrase) + ' '; }

  std::string words_ = " ";
};

}  // namespace spillway
