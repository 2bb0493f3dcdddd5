#pragma once

#include "lib/workload/trace/options.h"
#include "lib/workload/trace/table/columns.h"

namespace spillway::trace_table {

// Leaves out of `table` the rows that are not the service's requests: those that --where rules out, a load
// tester's other measurements, a server's own messages, and health checks. Refuses rows of several kinds if
// it cannot tell which are requests. Returns `options` with what is known of the tool that wrote the table.
Result<TraceOptions> KeepRequests(TableFile& table, TraceOptions options);

// Whether a column holds paths or URLs.
bool HasPaths(const TableFile& table);
// The columns that hold a method, a path or a status, if there are enough to show that the rows are of HTTP.
Columns RequestColumns(const TableFile& table);

}  // namespace spillway::trace_table
