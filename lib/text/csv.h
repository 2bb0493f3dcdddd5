#pragma once

#include "lib/text/table_file.h"

namespace spillway {

// A table as spreadsheets and dashboards save it: commas, semicolons or tabs, titles above the header, empty
// rows, `#` comments, and decimal points or commas. Without a header, its columns are named "1", "2" and so
// on.
class CsvFile final : public TableFile {
 public:
  // `is_known` recognises a column's name, which tells the header from other rows of words. `decimal_mark` is
  // '.' or ',', or 0 to go by the file's numbers.
  static Result<CsvFile> Open(TextFile file, const std::function<bool(std::string_view)>& is_known,
                              char decimal_mark = 0);

  [[nodiscard]] Result<double> Number(std::string_view text) const override;

 private:
  explicit CsvFile(TextFile file) : TableFile(std::move(file)) {}

  Result<bool> ReadRow(TableRow& row) override;
  Result<> SplitRow(std::string text, TableRow& row);
  void TakeHeader(const std::function<bool(std::string_view)>& is_known);
  Result<> FitToHeader(TableRow& row) const;

  char separator_ = ',';
  char decimal_mark_ = 0;
};

// Whether `cell` begins as a number or a numeric date does.
bool StartsWithNumber(std::string_view cell);

}  // namespace spillway
