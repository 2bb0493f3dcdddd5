#pragma once

// Ways to look at a table's columns, for telling which holds what.

#include <algorithm>
#include <cctype>
#include <initializer_list>

#include "lib/text/csv.h"

namespace spillway::trace_table {

using Columns = std::vector<size_t>;

// A column's name as words, so that "Requests/s" and "requestsPerSecond" can be compared with a list.
class Name {
 public:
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

  [[nodiscard]] bool Is(std::initializer_list<std::string_view> names) const {
    return std::ranges::find(names, Trim(words_)) != names.end();
  }
  [[nodiscard]] bool Has(std::initializer_list<std::string_view> phrases) const {
    return std::ranges::any_of(phrases, [&](std::string_view phrase) {
      return words_.find(std::format(" {} ", phrase)) != std::string::npos;
    });
  }

 private:
  std::string words_ = " ";
};

template <typename Predicate>
Columns Where(const Columns& columns, Predicate holds) {
  Columns kept;
  std::ranges::copy_if(columns, std::back_inserter(kept), holds);
  return kept;
}

inline Columns AllColumns(const CsvFile& table) {
  Columns columns;
  while (columns.size() < table.header().cells.size()) columns.push_back(columns.size());
  return columns;
}

// Whether `holds` is true of most of the column's cells that are filled.
template <typename Predicate>
bool Mostly(const CsvFile& table, size_t column, Predicate holds) {
  int balance = 0;
  for (const CsvRow& row : table.sample()) {
    if (!row.cells[column].empty()) balance += holds(row.cells[column]) ? 1 : -1;
  }
  return balance > 0;
}

inline Error HeaderFault(const CsvFile& table, std::string_view problem) {
  return table.file().Fault(std::max(1, table.header().line), problem);
}

inline std::string ListNames(const CsvFile& table, const Columns& columns) {
  std::vector<std::string> names;
  for (const size_t column : columns) names.push_back(Quoted(table.header().cells[column]));
  return Join(names, ", ");
}

inline Result<size_t> FindNamed(const CsvFile& table, std::string_view name) {
  if (const std::optional<size_t> column = table.Find(name)) return *column;
  return HeaderFault(
      table, std::format("has no column {}, only {}", Quoted(name), ListNames(table, AllColumns(table))));
}

}  // namespace spillway::trace_table
