#include "lib/workload/trace/table/clock.h"

#include <cmath>

#include "lib/workload/trace/table/time_columns.h"

namespace spillway::trace_table {
namespace {

// The year 5138, which is far inside what Micros can hold.
constexpr Seconds kLatestTime{1e11};
// Requests that are whole numbers this far apart on average are as likely in milliseconds as in seconds.
constexpr Seconds kSuspectStep = 100s;

// Spreadsheets count days from 1900, so that 2010 is 40,179 and 2050 is 54,789.
bool MayBeSpreadsheetDays(const TableFile& table, size_t column) {
  const auto is_day = [&](const TableRow& row) {
    const Result<double> number = table.Number(row.cells[column]);
    return number.ok() && *number > 40'179 && *number < 54'789;
  };
  return !NameOf(table, column).Has({"s", "second", "seconds"}) &&
         std::ranges::all_of(table.sample(), is_day);
}

// The unit of numeric times, if the column's name or the numbers' size gives it.
std::optional<Seconds> FindUnit(const TableFile& table, size_t column) {
  const Name name = NameOf(table, column);
  if (name.Has({"ns", "nanos", "nanoseconds"})) return 1ns;
  if (name.Has({"us", "micros", "microseconds"})) return 1us;
  if (name.Has({"ms", "millis", "milliseconds"})) return 1ms;
  if (const std::optional<Seconds> unit = EpochUnitOf(table, column)) return unit;
  if (name.Has({"s", "sec", "second", "seconds"})) return 1s;
  if (name.Has({"min", "minute", "minutes"})) return 1min;
  if (name.Has({"hr", "hour", "hours"})) return 1h;
  if (name.Has({"day", "days"})) return 24h;
  return std::nullopt;
}

Result<DateOrder> GuessOrder(const TableFile& table, size_t column) {
  const TableRow* doubtful = nullptr;
  for (const TableRow& row : table.sample()) {
    const std::string& text = row.cells[column];
    const std::optional<Micros> day_first = ParseDate(text, DateOrder::kDayFirst);
    const std::optional<Micros> month_first = ParseDate(text, DateOrder::kMonthFirst);
    if (day_first.has_value() != month_first.has_value()) {
      return day_first ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
    }
    // 01/01/2026 reads the same both ways, but the next day will not. Dates with dots are always day first.
    const size_t mark = text.find_first_not_of("0123456789");
    const bool open =
        day_first && mark > 0 && mark <= 2 && text[mark] != '.' && StartsWithNumber(text.substr(mark + 1));
    if (open && doubtful == nullptr) doubtful = &row;
  }
  if (doubtful == nullptr) return DateOrder::kDayFirst;
  return table.file().Fault(doubtful->line, Quoted(doubtful->cells[column]) +
                                                " may have the day or the month first; say which with "
                                                "--date-order dmy or --date-order mdy");
}

}  // namespace

Result<Clock> Clock::Find(const TableFile& table, const TraceOptions& options) {
  const Result<Columns> columns = FindTimeColumns(table, options);
  if (!columns.ok()) return columns.error();
  Clock clock(table);
  for (const size_t column : *columns) {
    const Result<Part> part = clock.PartOf(column, /*is_alone=*/columns->size() == 1, options);
    if (!part.ok()) return part.error();
    clock.parts_.push_back(*part);
  }
  return clock;
}

Result<Clock::Part> Clock::PartOf(size_t column, bool is_alone, const TraceOptions& options) const {
  if (HasTimesOfDay(*table_, column)) return Part{.column = column, .form = Part::Form::kTimeOfDay};
  if (HasDates(*table_, column)) {
    const Result<DateOrder> order = options.date_order ? *options.date_order : GuessOrder(*table_, column);
    if (!order.ok()) return order.error();
    return Part{.column = column, .form = Part::Form::kDate, .order = *order};
  }
  if (!options.time_unit && MayBeSpreadsheetDays(*table_, column)) {
    return CellFault(*table_, table_->sample().front(), column,
                     "the times may be a spreadsheet's days; pass --time-unit 24h if so, or else 1s");
  }
  // Of several columns, --time-unit is for the one whose name gives none.
  std::optional<Seconds> unit = FindUnit(*table_, column);
  if (options.time_unit && (is_alone || !unit)) unit = options.time_unit;
  if (!unit && !is_alone) {
    return CellFault(*table_, table_->sample().front(), column,
                     "the numbers have no unit; give it with --time-unit, or write dates as 2026-03-14 and "
                     "times of day as 10:00");
  }
  return Part{.column = column, .unit = unit.value_or(1s), .is_unit_guessed = !unit};
}

bool Clock::Uses(size_t column) const { return std::ranges::count(parts_, column, &Part::column) > 0; }

Result<Micros> Clock::Read(const TableRow& row) const {
  Micros time{};
  for (const Part& part : parts_) {
    const Result<Micros> term = Read(row, part);
    if (!term.ok()) return CellFault(*table_, row, part.column, term.error().message);
    time += *term;
  }
  return time;
}

Result<Micros> Clock::Read(const TableRow& row, const Part& part) const {
  const std::string& cell = row.cells[part.column];
  if (part.form == Part::Form::kDate) {
    if (const std::optional<Micros> time = ParseDate(cell, part.order)) return *time;
    return Fail("{} is not a time such as 2026-03-14T10:00:00Z", Quoted(cell));
  }
  if (part.form == Part::Form::kTimeOfDay) {
    if (const std::optional<Micros> time = ParseTimeOfDay(cell)) return *time;
    return Fail("{} is not a time of day such as 10:00:00", Quoted(cell));
  }
  const Result<double> number = table_->Number(cell);
  if (!number.ok()) return number.error();
  const Seconds time = *number * part.unit;
  if (std::chrono::abs(time) > kLatestTime)
    return Fail("{} is out of range; check --time-unit", Quoted(cell));
  return std::chrono::round<Micros>(time);
}

Result<> Clock::CheckForLog(const TraceOptions& options) const {
  if (parts_.size() > 1) return {};
  const Part& part = parts_.front();
  const TableRow& first = table_->sample().front();
  const bool may_be_midnight = options.kind && first.cells[part.column].find(':') != std::string::npos;
  if (options.time_columns.empty() && !may_be_midnight && HasDays(*table_, part.column)) {
    return CellFault(*table_, first, part.column,
                     "the dates have no time of day; name both columns with --time-column, once for each");
  }
  if (!part.is_unit_guessed) return {};
  std::set<Micros> times;
  for (const TableRow& row : table_->sample()) {
    const Result<Micros> time = Read(row);
    if (!time.ok() || *time % 1s != 0s) return {};
    times.insert(*time);
  }
  const bool is_sparse =
      times.size() > 2 && *times.rbegin() - *times.begin() >= kSuspectStep * (times.size() - 1);
  if (!is_sparse || *times.begin() > kEarliestDate) return {};
  return CellFault(*table_, first, part.column,
                   "the times may be milliseconds; pass --time-unit 1ms if so, or else 1s");
}

}  // namespace spillway::trace_table
