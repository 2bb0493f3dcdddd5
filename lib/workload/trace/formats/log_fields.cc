#include "lib/workload/trace/formats/log_fields.h"

#include <algorithm>

#include "lib/text/table_file.h"

namespace spillway {
namespace {

bool IsKeyCharacter(char c) { return (c >= 'a' && c <= 'z') || c == '_' || c == '.'; }

// Where the quote or the bracket at the front of `text` is closed, or npos.
size_t ClosingMark(std::string_view text) {
  if (text.starts_with('[')) return text.find(']');
  if (!text.starts_with('"')) return std::string_view::npos;
  size_t close = 1;
  while (close < text.size() && text[close] != '"') close += text[close] == '\\' ? 2 : 1;
  return close < text.size() ? close : std::string_view::npos;
}

}  // namespace

std::vector<LogField> SplitFields(std::string_view line) {
  std::vector<LogField> fields;
  for (line = Trim(line); !line.empty() && fields.size() <= TableFile::kMaxColumns; line = Trim(line)) {
    LogField& field = fields.emplace_back();
    const size_t key_end = std::ranges::find_if_not(line, IsKeyCharacter) - line.begin();
    if (key_end > 0 && line.substr(key_end).starts_with('=')) {
      field.key = line.substr(0, key_end);
      line.remove_prefix(key_end + 1);
    }
    const size_t close = ClosingMark(line);
    const bool is_word = close == std::string_view::npos;
    const size_t end = std::min(line.find(' ', is_word ? 0 : close), line.size());
    field.value = is_word ? line.substr(0, end) : line.substr(1, close - 1);
    field.is_quoted = !is_word && line.starts_with('"');
    line.remove_prefix(end);
  }
  return fields;
}

}  // namespace spillway
