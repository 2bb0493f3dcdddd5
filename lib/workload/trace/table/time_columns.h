#pragma once

#include "lib/workload/trace/options.h"
#include "lib/workload/trace/table/columns.h"

namespace spillway::trace_table {

// Whether `column` is a name for times and nothing else.
bool IsTimeName(std::string_view column);

// The columns whose sum is a row's time: those that the user names or the likeliest, and what completes them.
Result<Columns> FindTimeColumns(const TableFile& table, const TraceOptions& options);

// The time since midnight UTC of a cell such as "10:00:01" or "1:00 PM +01:00".
std::optional<std::chrono::microseconds> ParseTimeOfDay(const std::string& cell);

// What most of a column's cells are. Dates may have a time of day, and days do not.
bool HasDates(const TableFile& table, size_t column);
bool HasDays(const TableFile& table, size_t column);
bool HasTimesOfDay(const TableFile& table, size_t column);
// The unit of a column of numbers that are large enough to count from the Unix epoch.
std::optional<Seconds> EpochUnitOf(const TableFile& table, size_t column);

}  // namespace spillway::trace_table
