#pragma once

#include <map>

#include "lib/workload/trace/table/clock.h"
#include "lib/workload/trace/table/values.h"

namespace spillway::trace_table {

// Tells apart the series of a table that has a row for each of them at each time, such as one for each pod.
class Labels {
 public:
  // Finds the columns that name a row's series. `table` must outlive the result.
  static Result<Labels> Find(const TableFile& table, const Clock& clock, const Values& values,
                             const TraceOptions& options);

  // The number of the row's series, from 0.
  int NumberOf(const TableRow& row);

 private:
  explicit Labels(Columns columns) : columns_(std::move(columns)) {}

  Columns columns_;
  std::map<std::string, int> numbers_;
};

}  // namespace spillway::trace_table
