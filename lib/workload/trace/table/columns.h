#pragma once

// Ways to look at a table's columns, for telling which holds what.

#include <algorithm>
#include <set>

#include "lib/text/csv.h"
#include "lib/workload/trace/name.h"

namespace spillway::trace_table {

using Columns = std::vector<size_t>;

template <typename Predicate>
Columns Where(const Columns& columns, Predicate holds) {
  Columns kept;
  std::ranges::copy_if(columns, std::back_inserter(kept), holds);
  return kept;
}

inline bool Contains(const Columns& columns, size_t column) {
  return std::ranges::count(columns, column) > 0;
}

inline Columns AllColumns(const TableFile& table) {
  Columns columns;
  while (columns.size() < table.header().cells.size()) columns.push_back(columns.size());
  return columns;
}

inline Name NameOf(const TableFile& table, size_t column) { return Name(table.header().cells[column]); }

// Whether `holds` is true of most of the column's cells that are filled.
template <typename Predicate>
bool Mostly(const TableFile& table, size_t column, Predicate holds) {
  int balance = 0;
  for (const TableRow& row : table.sample()) {
    if (!row.cells[column].empty()) balance += holds(row.cells[column]) ? 1 : -1;
  }
  return balance > 0;
}

// The different cells that are filled in the column's sample.
inline std::set<std::string_view> ValuesIn(const TableFile& table, size_t column) {
  std::set<std::string_view> values;
  for (const TableRow& row : table.sample()) {
    if (!row.cells[column].empty()) values.insert(row.cells[column]);
  }
  return values;
}

inline Error HeaderFault(const TableFile& table, std::string_view problem) {
  return table.file().Fault(table.header().line, problem);
}

inline std::string ListNames(const TableFile& table, const Columns& columns) {
  std::vector<std::string> names;
  for (const size_t column : columns) names.push_back(Quoted(table.header().cells[column]));
  return Join(names, ", ");
}

inline Error CellFault(const TableFile& table, const TableRow& row, size_t column, std::string_view problem) {
  return table.file().Fault(row.line, std::format("in column {}, {}", ListNames(table, {column}), problem));
}

// The columns that a user has named.
inline Result<Columns> FindNamed(const TableFile& table, const std::vector<std::string>& names) {
  Columns columns;
  for (const std::string& name : names) {
    const std::optional<size_t> column = table.Find(name);
    if (!column) {
      return HeaderFault(
          table, std::format("has no column {}, only {}", Quoted(name), ListNames(table, AllColumns(table))));
    }
    columns.push_back(*column);
  }
  return columns;
}

}  // namespace spillway::trace_table
