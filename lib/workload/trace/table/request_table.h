#pragma once

#include "lib/workload/trace/formats/trace_file.h"
#include "lib/workload/trace/table/clock.h"

namespace spillway::trace_table {

// Opens a trace file, with its header found by a column of times.
Result<TraceFile> OpenTraceFile(const std::filesystem::path& path, const TraceOptions& options);

// The table of a trace, with only the rows left that tell of requests.
struct RequestTable {
  // `file` must have a table.
  static Result<RequestTable> Of(TraceFile file, TraceOptions options);

  // Reads all the rows. May be called only once.
  [[nodiscard]] Result<Series> ReadSeries() const;

  std::unique_ptr<TableFile> rows;
  Clock clock;
  TraceOptions options;  // The user's, and what the file's format adds.
};

}  // namespace spillway::trace_table
