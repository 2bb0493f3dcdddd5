#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lib/text/text_file.h"

namespace spillway {

// One row of a TableFile, with the number of the line on which it starts.
struct TableRow {
  int line = 0;
  std::vector<std::string> cells;  // Unquoted and trimmed. In a data row, one for each column.
};

// A file of rows under named columns, in any syntax. The layout is settled from a sample of the first rows,
// and the rest is streamed.
class TableFile {
 public:
  using RowTest = std::function<bool(const TableRow&)>;

  static constexpr size_t kSampleRows = 1000;
  static constexpr size_t kMaxColumns = 2000;

  virtual ~TableFile() = default;

  [[nodiscard]] const TextFile& file() const { return file_; }
  // A header that is on no line of the file is on line 0.
  [[nodiscard]] const TableRow& header() const { return header_; }
  // The column with this name, in any case.
  [[nodiscard]] std::optional<size_t> Find(std::string_view name) const;
  // The first data rows. Never empty, unless Keep has left out every row.
  [[nodiscard]] const std::vector<TableRow>& sample() const { return sample_; }

  // Leaves out of the sample, and of all that follows, the rows that fail `test`.
  Result<> Keep(RowTest test);
  // How many of the rows so far were left out, by Keep or because they are lines of another syntax.
  [[nodiscard]] int64_t left_out() const { return left_out_; }

  // Visits every data row, the sample included, and stops at the first error. May be called only once.
  Result<> ForEachRow(const std::function<Result<>(const TableRow&)>& visit);

  // The finite number in `text`. The error names no file or line.
  [[nodiscard]] virtual Result<double> Number(std::string_view text) const;

 protected:
  explicit TableFile(TextFile file) : file_(std::move(file)) {}
  TableFile(TableFile&&) noexcept = default;

  // Reads the next row. False at the end of the file.
  virtual Result<bool> ReadRow(TableRow& row) = 0;
  // Reads rows until the sample is full, and fails if there are none.
  Result<> TakeSample();
  // What ReadRow returns once the file has no more lines.
  [[nodiscard]] Result<bool> End() const;

  TextFile file_;
  TableRow header_;
  std::vector<TableRow> sample_;
  int64_t left_out_ = 0;

 private:
  Result<> FillSample();
  Result<bool> ReadKeptRow(TableRow& row);

  std::vector<RowTest> tests_;
};

}  // namespace spillway
