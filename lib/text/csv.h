#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lib/text/text_file.h"

namespace spillway {

// One row of a CsvFile, with the number of the line on which it starts.
struct CsvRow {
  int line = 0;
  std::vector<std::string> cells;  // Unquoted and trimmed. In a data row, one for each column.
};

// A table as spreadsheets and dashboards save it: commas, semicolons or tabs, titles above the header, empty
// rows, `#` comments, and decimal points or commas. The layout is settled from the first thousand lines, and
// the rest is streamed.
class CsvFile {
 public:
  // `is_known` recognises a column's name, which tells the header from other rows of words. `decimal_mark` is
  // '.' or ',', or 0 to go by the file's numbers.
  static Result<CsvFile> Open(TextFile file, const std::function<bool(std::string_view)>& is_known,
                              char decimal_mark = 0);

  [[nodiscard]] const TextFile& file() const { return file_; }
  // A file without a header has columns named "1", "2" and so on, on line 0.
  [[nodiscard]] const CsvRow& header() const { return header_; }
  // The column with this name, in any case.
  [[nodiscard]] std::optional<size_t> Find(std::string_view name) const;
  // The first data rows, from which the layout was settled. Never empty.
  [[nodiscard]] const std::vector<CsvRow>& sample() const { return sample_; }

  // Visits every data row, the sample included, and stops at the first error. May be called only once.
  Result<> ForEachRow(const std::function<Result<>(const CsvRow&)>& visit);

  // The finite number in `text`. The error names no file or line.
  [[nodiscard]] Result<double> Number(std::string_view text) const;

 private:
  explicit CsvFile(TextFile file) : file_(std::move(file)) {}

  Result<bool> ReadRow(CsvRow& row);
  Result<> SplitRow(std::string text, CsvRow& row);
  void TakeHeader(const std::function<bool(std::string_view)>& is_known);
  Result<> FitToHeader(CsvRow& row) const;

  TextFile file_;
  char separator_ = ',';
  char decimal_mark_ = 0;
  CsvRow header_;
  std::vector<CsvRow> sample_;
};

// Whether `cell` begins as a number or a numeric date does.
bool StartsWithNumber(std::string_view cell);

}  // namespace spillway
