#pragma once

#include "lib/workload/trace/table/clock.h"

namespace spillway::trace_table {

// Which columns of a table hold the traffic, and what their numbers mean.
struct Values {
  static Result<Values> Find(const TableFile& table, const Clock& clock, const TraceOptions& options);

  Columns columns;  // A log has none, since each of its rows is one request.
  Meaning meaning;
};

// The number in a cell of traffic, which may have a unit as in "1.2K req/s". NaN if the cell has none.
Result<double> ReadValue(const TableFile& table, const TableRow& row, size_t column);

}  // namespace spillway::trace_table
