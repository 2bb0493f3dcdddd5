#include "lib/workload/trace/clock.h"

#include <cmath>

#include "lib/workload/trace/columns.h"

namespace spillway::trace_table {
namespace {

bool IsDate(std::string_view cell) {
  // A date may lack its separators, so 25.1234 would pass for the 5th of February 1234.
  return !ToNumber(cell) &&
         (ParseDate(cell, DateOrder::kDayFirst) || ParseDate(cell, DateOrder::kMonthFirst));
}

}  // namespace

Result<Clock> Clock::Find(const CsvFile& table, const TraceOptions& options) {
  Clock clock(table);
  const Result<size_t> column =
      options.time_column.empty() ? clock.Guess() : FindNamed(table, options.time_column);
  if (!column.ok()) return column.error();
  clock.column_ = *column;
  if (clock.IsTimeOfDay(*column)) clock.date_column_ = table.Find("date");
  if (!clock.date_column_ && !Mostly(table, *column, IsDate)) {
    if (!options.time_unit && clock.MayBeSpreadsheetDays()) {
      return clock.Fault(table.sample().front(),
                         "the times may be a spreadsheet's days; pass --time-unit 24h if so, or else 1s");
    }
    clock.unit_ = options.time_unit.value_or(clock.GuessUnit());
    return clock;
  }
  const Result<DateOrder> order = options.date_order ? *options.date_order : clock.GuessOrder();
  if (!order.ok()) return order.error();
  clock.order_ = *order;
  return clock;
}

Result<Micros> Clock::Read(const CsvRow& row) const {
  if (!unit_) {
    if (const std::optional<Micros> time = ParseDate(Text(row), order_)) return *time;
    return Fault(row, Quoted(Text(row)) + " is not a time such as 2026-03-14T10:00:00Z");
  }
  const Result<double> number = table_->Number(row.cells[column_]);
  if (!number.ok()) return Fault(row, number.error().message);
  const Seconds time = *number * *unit_;
  if (std::abs(time.count()) > 1e11)
    return Fault(row, Quoted(Text(row)) + " is out of range; check --time-unit");
  return std::chrono::round<Micros>(time);
}

std::string Clock::Text(const CsvRow& row) const {
  return date_column_ ? row.cells[*date_column_] + ' ' + row.cells[column_] : row.cells[column_];
}

Error Clock::Fault(const CsvRow& row, std::string_view problem) const {
  return table_->file().Fault(row.line,
                              std::format("in column {}, {}", ListNames(*table_, {column_}), problem));
}

bool Clock::IsTimeOfDay(size_t column) const {
  return Mostly(*table_, column, [](const std::string& cell) { return IsDate("2000-01-01 " + cell); });
}

bool Clock::IsAtLeast(size_t column, double least) const {
  return Mostly(*table_, column, [&](std::string_view cell) {
    const Result<double> number = table_->Number(cell);
    return number.ok() && *number >= least;
  });
}

Result<size_t> Clock::Guess() const {
  const Columns all = AllColumns(*table_);
  const std::vector<std::string>& names = table_->header().cells;
  const auto named = [&](size_t column) { return IsTimeName(names[column]); };
  const auto dated = [&](size_t column) {
    const bool may_be_epoch = Name(names[column]).Has({"time", "timestamp", "ts", "epoch", "at"});
    return Mostly(*table_, column, IsDate) || (may_be_epoch && IsAtLeast(column, 1e9));
  };
  const auto varies = [&](size_t column) {
    return std::ranges::any_of(table_->sample(), [&](const CsvRow& row) {
      return row.cells[column] != table_->sample().front().cells[column];
    });
  };
  const Columns found =
      Where(all, [&](size_t column) { return named(column) || (dated(column) && varies(column)); });
  if (found.empty() && (all.size() == 1 || table_->header().line == 0)) return size_t{0};
  for (const Columns& best : {found, Where(found, [&](size_t column) { return IsTimeOfDay(column); }),
                              Where(Where(found, dated), named), Where(found, varies)}) {
    if (best.size() == 1) return best.front();
  }
  return HeaderFault(*table_, std::format("which of {} holds the time? Say with --time-column",
                                          ListNames(*table_, found.empty() ? all : found)));
}

// Spreadsheets count days from 1900, so that 2010 is 40,179 and 2050 is 54,789.
bool Clock::MayBeSpreadsheetDays() const {
  const auto is_day = [&](const CsvRow& row) {
    const Result<double> number = table_->Number(row.cells[column_]);
    return number.ok() && *number > 40'179 && *number < 54'789;
  };
  return !Name(table_->header().cells[column_]).Has({"s", "second", "seconds"}) &&
         std::ranges::all_of(table_->sample(), is_day);
}

// Guesses the unit of numeric times from the column's name or the numbers' size. Offsets from a trace's start
// would have to span 30 years to be mistaken for times since the epoch.
Seconds Clock::GuessUnit() const {
  const Name name(table_->header().cells[column_]);
  if (name.Has({"ns", "nanos", "nanoseconds"}) || IsAtLeast(column_, 1e17)) return 1ns;
  if (name.Has({"us", "micros", "microseconds"}) || IsAtLeast(column_, 1e14)) return 1us;
  if (name.Has({"ms", "millis", "milliseconds"}) || IsAtLeast(column_, 1e11)) return 1ms;
  if (IsAtLeast(column_, 1e8)) return 1s;
  if (name.Has({"min", "minute", "minutes"})) return 1min;
  return name.Has({"hour", "hours"}) ? 1h : 1s;
}

Result<DateOrder> Clock::GuessOrder() const {
  const CsvRow* doubtful = nullptr;
  for (const CsvRow& row : table_->sample()) {
    const std::string text = Text(row);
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
  return table_->file().Fault(doubtful->line, Quoted(Text(*doubtful)) +
                                                  " may have the day or the month first; say which with "
                                                  "--date-order dmy or --date-order mdy");
}

bool IsTimeName(std::string_view column) {
  const Name name(column);
  if (name.Is({"t", "ts", "date", "datetime", "date time", "epoch", "second", "seconds", "minute", "minutes",
               "hour", "time", "timestamp", "time stamp", "arrival", "arrival time"})) {
    return true;
  }
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"s", "sec", "seconds", "ms", "us", "ns", "min", "utc"},
      [&](std::string_view unit) {
        return name.Is({std::format("time {}", unit), std::format("timestamp {}", unit),
                        std::format("arrival {}", unit)});
      });
}

}  // namespace spillway::trace_table
