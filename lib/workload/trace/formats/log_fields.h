#pragma once

#include <string_view>
#include <vector>

namespace spillway {

// One field of a log's line: a word, "text in quotes" or [text in brackets], which may follow a `key=`.
struct LogField {
  std::string_view key;
  std::string_view value;
  bool is_quoted = false;
};

// The fields between the spaces of `line`, up to one more than a table may have columns. They point into it.
std::vector<LogField> SplitFields(std::string_view line);

}  // namespace spillway
