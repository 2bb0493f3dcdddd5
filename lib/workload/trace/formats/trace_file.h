#pragma once

#include <memory>

#include "lib/api/json.h"
#include "lib/text/table_file.h"

namespace spillway {

// A file whose format has been told from its first lines. All but a Prometheus answer are tables.
struct TraceFile {
  // `is_known` recognises a column's name, and `decimal_mark` is as for CsvFile.
  static Result<TraceFile> Open(const std::filesystem::path& path,
                                const std::function<bool(std::string_view)>& is_known, char decimal_mark);

  std::unique_ptr<TableFile> table;
  bool is_access_log = false;  // Whether the table's format says that each row is a request.
  Json prometheus_answer;      // Where there is no table.
};

}  // namespace spillway
