#include "lib/workload/trace/table/request_table.h"

#include <cmath>

#include "lib/report/table.h"
#include "lib/workload/trace/table/labels.h"
#include "lib/workload/trace/table/rows.h"
#include "lib/workload/trace/table/time_columns.h"

namespace spillway::trace_table {
namespace {

// Adds the points of one row of bins, at `point`'s time and from its series on. Returns whether it had a
// value.
Result<bool> AddValues(const TableFile& table, const TableRow& row, const Columns& columns, Point point,
                       Series& series) {
  if (point.series + columns.size() > kMaxSeries)
    return table.file().Fault(row.line, std::format("has more than {} series", kMaxSeries));
  const int first_series = point.series;
  bool has_value = false;
  for (const size_t column : columns) {
    const Result<double> value = ReadValue(table, row, column);
    if (!value.ok()) return value.error();
    point.value = *value;
    if (!std::isnan(*value)) series.points.Add(point);
    has_value = has_value || !std::isnan(*value);
    ++point.series;
  }
  // An empty row is a bin without data. An empty cell beside a filled one may only be a series out of step.
  point.series = columns.size() == 1 ? first_series : Point::kNoSeries;
  if (!has_value && series.meaning.kind != TraceKind::kCounter) series.points.Add(point);
  return has_value;
}

}  // namespace

Result<TraceFile> OpenTraceFile(const std::filesystem::path& path, const TraceOptions& options) {
  const auto is_known = [&](std::string_view name) {
    return IsTimeName(name) || std::ranges::count(options.time_columns, name) > 0;
  };
  return TraceFile::Open(path, is_known, options.decimal_mark);
}

Result<RequestTable> RequestTable::Of(TraceFile file, TraceOptions options) {
  if (file.is_access_log && !options.kind) options.kind = TraceKind::kLog;
  Result<TraceOptions> completed = KeepRequests(*file.table, std::move(options));
  if (!completed.ok()) return completed.error();
  Result<Clock> clock = Clock::Find(*file.table, *completed);
  if (!clock.ok()) return clock.error();
  return RequestTable{std::move(file.table), *std::move(clock), *std::move(completed)};
}

Result<Series> RequestTable::ReadSeries() const {
  const Result<Values> values = Values::Find(*rows, clock, options);
  if (!values.ok()) return values.error();
  const Columns& columns = values->columns;
  if (const Result<> checked = columns.empty() ? clock.CheckForLog(options) : Result<>(); !checked.ok())
    return checked.error();
  Result<Labels> labels = Labels::Find(*rows, clock, *values, options);
  if (!labels.ok()) return labels.error();

  Series series{.origin = rows->file().origin(), .meaning = values->meaning};
  bool has_value = columns.empty();
  const Result<> read = rows->ForEachRow([&](const TableRow& row) -> Result<> {
    const Result<Micros> time = clock.Read(row);
    if (!time.ok()) return time.error();
    const Point point{*time, 1, row.line, labels->NumberOf(row) * static_cast<int>(columns.size())};
    if (columns.empty()) {
      series.points.Add(point);
      return {};
    }
    const Result<bool> added = AddValues(*rows, row, columns, point, series);
    has_value = has_value || (added.ok() && *added);
    return added.ok() ? Result<>() : added.error();
  });
  if (!read.ok()) return read.error();
  if (!has_value) return HeaderFault(*rows, "there is nothing under " + ListNames(*rows, columns));

  if (!columns.empty()) series.remarks.push_back("from " + ListNames(*rows, columns));
  if (const int64_t left_out = rows->left_out(); left_out > 0) {
    series.remarks.push_back(std::format("leaving out {} other {}", ShowCount(static_cast<double>(left_out)),
                                         left_out == 1 ? "row" : "rows"));
  }
  series.points.Seal();
  return series;
}

}  // namespace spillway::trace_table
