#pragma once

#include "lib/text/table_file.h"

namespace spillway {

// A log in the W3C's extended format, as IIS and CloudFront write. A "#Fields:" line names the columns, and
// may be followed by others that differ.
class W3cLog final : public TableFile {
 public:
  static constexpr std::string_view kFieldsMark = "#Fields:";

  static Result<W3cLog> Open(TextFile file);

 private:
  explicit W3cLog(TextFile file) : TableFile(std::move(file)) {}

  Result<bool> ReadRow(TableRow& row) override;
  Result<> ReadFields(const Line& line);

  std::vector<std::optional<size_t>> columns_;  // Of each field, by the last "#Fields:" line.
};

}  // namespace spillway
