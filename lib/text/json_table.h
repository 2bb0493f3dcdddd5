#pragma once

#include <deque>
#include <string>
#include <unordered_map>

#include "lib/text/table_file.h"

namespace spillway {

// JSON objects as the rows of a table. Each key of the sample is a column, and a nested one is named by its
// path, as in "request.method". A list of plain values is one cell, with spaces between them.
class JsonTable final : public TableFile {
 public:
  // Reads an object from each line of `file`, and leaves out the lines that are plain text.
  static Result<JsonTable> OfLines(TextFile file);
  // Reads `objects`, which were taken out of `file` and are on no line of their own.
  static Result<JsonTable> OfObjects(TextFile file, std::deque<std::string> objects);

 private:
  class Flattener;

  explicit JsonTable(TextFile file) : TableFile(std::move(file)) {}

  Result<bool> ReadRow(TableRow& row) override;
  std::optional<Line> NextObject();
  // The column of a key. A key that the sample did not have has none.
  std::optional<size_t> ColumnOf(const std::string& path);

  std::deque<std::string> objects_;
  std::unordered_map<std::string, size_t> columns_;
  bool has_all_columns_ = false;
};

}  // namespace spillway
