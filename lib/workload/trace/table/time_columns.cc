#include "lib/workload/trace/table/time_columns.h"

namespace spillway::trace_table {
namespace {

using std::chrono::microseconds;

// Times in one row that lie no further apart than this are the start and the end of the same thing.
constexpr Seconds kLongestRequest = 1h;

// A date in whichever order it can be read.
std::optional<microseconds> AsDate(std::string_view cell) {
  // A date may lack its separators, so 25.1234 would pass for the 5th of February 1234.
  if (ToNumber(cell)) return std::nullopt;
  const std::optional<microseconds> day_first = ParseDate(cell, DateOrder::kDayFirst);
  return day_first ? day_first : ParseDate(cell, DateOrder::kMonthFirst);
}

// Whether a column has dates, or Unix times under a name that fits them.
bool IsDated(const TableFile& table, size_t column) {
  const bool may_be_epoch =
      NameOf(table, column).Has({"time", "timestamp", "ts", "epoch", "at", "msec", "start"});
  return HasDates(table, column) || (may_be_epoch && EpochUnitOf(table, column));
}

// Whether the dated `columns` all tell of the same moments, give or take a request's length.
bool Agree(const TableFile& table, const Columns& columns) {
  std::vector<std::optional<Seconds>> first(table.sample().size());
  for (const size_t column : columns) {
    const Seconds unit = EpochUnitOf(table, column).value_or(1s);
    for (size_t i = 0; i < first.size(); ++i) {
      const std::string& cell = table.sample()[i].cells[column];
      const std::optional<double> number = ToNumber(cell);
      const std::optional<Seconds> time = number ? std::optional(*number * unit) : AsDate(cell);
      if (time && first[i] && std::chrono::abs(*time - *first[i]) > kLongestRequest) return false;
      if (!first[i]) first[i] = time;
    }
  }
  return true;
}

// The columns that might hold the time.
Columns Candidates(const TableFile& table) {
  const Columns all = AllColumns(table);
  const bool counts_within_days = table.Find("hour") || table.Find("minute");
  Columns found = Where(all, [&](size_t column) {
    return IsTimeName(table.header().cells[column]) || (counts_within_days && table.Find("day") == column) ||
           HasDays(table, column) || (IsDated(table, column) && ValuesIn(table, column).size() > 1);
  });
  if (found.empty()) found = Where(all, [&](size_t column) { return IsDated(table, column); });
  if (found.empty() && (all.size() == 1 || table.Find("1") == 0)) found = {0};
  return found;
}

Error AskForTime(const TableFile& table, const Columns& among) {
  return HeaderFault(
      table, std::format("which of {} holds the time? Say with --time-column, once for each column if "
                         "it is split over several",
                         ListNames(table, among)));
}

Result<size_t> GuessColumn(const TableFile& table) {
  const Columns found = Candidates(table);
  const auto named = [&](size_t column) { return IsTimeName(table.header().cells[column]); };
  const auto filled = [&](size_t column) {
    return std::ranges::none_of(table.sample(),
                                [&](const TableRow& row) { return row.cells[column].empty(); });
  };
  const auto is_start = [&](size_t column) {
    return NameOf(table, column).Has({"start", "started", "begin", "arrival", "creation"}) && filled(column);
  };
  const Columns days = Where(found, [&](size_t column) { return HasDays(table, column); });
  const Columns moments =
      Where(found, [&](size_t column) { return IsDated(table, column) && !Contains(days, column); });
  if (!moments.empty() && Agree(table, moments)) {
    for (const Columns& best : {Where(moments, is_start), Where(moments, named), Where(moments, filled)}) {
      if (!best.empty()) return best.front();
    }
  }
  // A number beside a date may be an offset, a time of day or a duration. Only a date that never changes is
  // none of the time.
  const Columns varying = Where(found, [&](size_t column) { return ValuesIn(table, column).size() > 1; });
  const Columns clocks = Where(found, [&](size_t column) { return HasTimesOfDay(table, column); });
  const Columns hours = Where(days.empty() ? Columns() : found,
                              [&](size_t column) { return NameOf(table, column).Is({"hour"}); });
  for (const Columns& best : {found, Where(moments, named), clocks, hours, varying}) {
    if (best.size() == 1) return best.front();
  }
  return AskForTime(table, found.empty() ? AllColumns(table) : found);
}

// Adds to `column` the date that its times of day lack, or the time of day that its dates lack.
Result<Columns> Complete(const TableFile& table, size_t column) {
  const Columns all = AllColumns(table);
  const auto named = [&](Name::Phrases names) {
    return Where(all, [&](size_t other) { return NameOf(table, other).Is(names); });
  };
  // Of several columns, the one that is named for it.
  const auto narrowed = [&](const Columns& columns) {
    const Columns best =
        Where(columns, [&](size_t other) { return IsTimeName(table.header().cells[other]); });
    return best.empty() ? columns : best;
  };
  const Columns all_days = Where(all, [&](size_t other) { return HasDays(table, other); });
  const Columns hours = named({"hour", "hr", "hour of day"});
  const bool is_day = Contains(all_days, column);
  const bool is_clock = HasTimesOfDay(table, column);
  if (!is_day && !is_clock && (all_days.empty() || !Contains(hours, column))) return Columns{column};
  if (all_days.empty()) {
    return HeaderFault(table,
                       std::format("{} has times of day, and no column has their dates, such as 2026-03-14",
                                   ListNames(table, {column})));
  }

  Columns parts = is_day ? Columns{column} : narrowed(all_days);
  Columns clocks = {column};
  if (is_day) {
    // Beside days that do not repeat, "00:01:30" is more likely a duration.
    const bool repeats = ValuesIn(table, column).size() < table.sample().size();
    clocks = narrowed(Where(all, [&](size_t other) {
      return (repeats || IsTimeName(table.header().cells[other])) && HasTimesOfDay(table, other);
    }));
    if (clocks.empty()) clocks = hours;
  }
  const bool is_open = parts.size() > 1 || clocks.size() > 1;
  parts.insert(parts.end(), clocks.begin(), clocks.end());
  if (is_open) return AskForTime(table, parts);
  if (clocks == hours && !hours.empty() && !HasTimesOfDay(table, hours.front()))
    std::ranges::copy(named({"minute", "min", "second", "sec"}), std::back_inserter(parts));
  return parts;
}

}  // namespace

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

Result<Columns> FindTimeColumns(const TableFile& table, const TraceOptions& options) {
  if (options.time_columns.empty()) {
    const Result<size_t> column = GuessColumn(table);
    return column.ok() ? Complete(table, *column) : column.error();
  }
  Result<Columns> named = FindNamed(table, options.time_columns);
  return named.ok() && named->size() == 1 ? Complete(table, named->front()) : named;
}

std::optional<microseconds> ParseTimeOfDay(const std::string& cell) {
  if (cell.find(':') == std::string::npos) return std::nullopt;
  return ParseDate("1970-01-01 " + cell, DateOrder::kDayFirst);
}

bool HasDates(const TableFile& table, size_t column) {
  return Mostly(table, column, [](std::string_view cell) { return AsDate(cell).has_value(); });
}

bool HasDays(const TableFile& table, size_t column) {
  const auto is_within_day = [&](const TableRow& row) {
    return AsDate(row.cells[column]).value_or(microseconds()) % 24h != 0s;
  };
  return HasDates(table, column) && std::ranges::none_of(table.sample(), is_within_day);
}

bool HasTimesOfDay(const TableFile& table, size_t column) {
  return Mostly(table, column, [](const std::string& cell) { return ParseTimeOfDay(cell).has_value(); });
}

// Offsets from a trace's start would have to span 30 years to be mistaken for times since the epoch.
std::optional<Seconds> EpochUnitOf(const TableFile& table, size_t column) {
  constexpr std::pair<double, Seconds> kUnits[] = {{1e17, 1ns}, {1e14, 1us}, {1e11, 1ms}, {1e9, 1s}};
  for (const std::pair<double, Seconds>& unit : kUnits) {
    const auto is_as_large = [&](std::string_view cell) {
      if (!StartsWithNumber(cell)) return false;
      const Result<double> number = table.Number(cell);
      return number.ok() && *number >= unit.first;
    };
    if (Mostly(table, column, is_as_large)) return unit.second;
  }
  return std::nullopt;
}

}  // namespace spillway::trace_table
