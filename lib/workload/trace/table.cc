// Decides which columns of a table hold the traffic and what its numbers mean, and reads them.

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <set>

#include "lib/workload/trace/clock.h"
#include "lib/workload/trace/columns.h"
#include "lib/workload/trace/lengths.h"

namespace spillway::trace_table {
namespace {

// What a value stands for.
struct Meaning {
  TraceKind kind = TraceKind::kCounts;
  Seconds rate_period = 1s;

  bool operator==(const Meaning&) const = default;
};

// A cell as Grafana formats it: "1.2K req/s" is the number "1.2", times a thousand, per second.
struct Formatted {
  std::string_view number;
  double factor = 1;
  std::optional<Seconds> rate_period;
};

Formatted SplitUnit(std::string_view cell) {
  const auto take = [&](std::initializer_list<std::string_view> suffixes) {
    const auto* found =
        std::ranges::find_if(suffixes, [&](std::string_view end) { return cell.ends_with(end); });
    if (found != suffixes.end()) cell = Trim(cell.substr(0, cell.size() - found->size()));
    return found != suffixes.end();
  };
  Formatted formatted;
  if (take({"req/s", "reqps", "ops/s", "c/s", "rps", "ops"})) formatted.rate_period = 1s;
  if (take({"req/min", "req/m", "ops/min", "ops/m", "c/m", "rpm"})) formatted.rate_period = 1min;
  if (take({"K", "k"})) formatted.factor = 1e3;
  if (take({"Mil", "M"})) formatted.factor = 1e6;
  formatted.number = cell;
  return formatted;
}

bool IsGap(std::string_view cell) {
  return cell.empty() || cell == "null" || cell == "undefined" || cell == "NaN";
}

// The meaning of a PromQL expression, which Grafana makes the name of a series that has no legend.
std::optional<Meaning> MeaningOfQuery(const std::string& query) {
  if (query.find("rate(") != std::string::npos) return Meaning{.kind = TraceKind::kRates};
  if (query.find("increase(") != std::string::npos) {
    const size_t open = query.rfind('[') + 1;
    const Result<Seconds> range = ParseDuration(query.substr(open, query.find(']', open) - open));
    return range.ok() && *range > 0s ? Meaning{.kind = TraceKind::kRates, .rate_period = *range} : Meaning{};
  }
  if (query.find("_total{") != std::string::npos) return Meaning{.kind = TraceKind::kCounter};
  return std::nullopt;
}

bool IsPlainTrafficName(const Name& name) {
  return name.Is(
      {"requests", "count", "counts", "request count", "req count", "doc count", "rate", "rps", "qps"});
}

bool MentionsTraffic(const Name& name) {
  return IsPlainTrafficName(name) || name.Is({"value", "req per s", "req per sec"}) ||
         name.Has({"requests", "reqs", "invocations", "hits", "calls", "queries", "arrivals", "rps", "qps",
                   "rpm", "request rate"});
}

// What the column's name or its cells' unit say of it, if they leave no doubt.
std::optional<Meaning> MeaningOf(const CsvFile& table, size_t column) {
  for (const CsvRow& row : table.sample()) {
    const Formatted cell = SplitUnit(row.cells[column]);
    if (cell.rate_period && StartsWithNumber(cell.number))
      return Meaning{TraceKind::kRates, *cell.rate_period};
  }
  const std::string& title = table.header().cells[column];
  if (const std::optional<Meaning> meaning = MeaningOfQuery(title)) return meaning;
  const Name name(title);
  if (!MentionsTraffic(name) || name.Is({"value"}) || name.Has({"cumulative"}) || title.ends_with("_total")) {
    return std::nullopt;
  }
  if (name.Has({"rpm", "per m", "per min", "per minute"})) return Meaning{TraceKind::kRates, 1min};
  if (name.Has({"per h", "per hour"})) return Meaning{TraceKind::kRates, 1h};
  if (name.Has({"rps", "qps", "rate", "per s", "per sec", "per second"})) return Meaning{TraceKind::kRates};
  // A dashboard's "Requests" is often a rate, and fractions give that away.
  const bool fractions = Mostly(table, column, [&](std::string_view cell) {
    const Result<double> number = table.Number(cell);
    return number.ok() && *number != std::floor(*number);
  });
  return fractions ? std::nullopt : std::optional(Meaning{});
}

// The step between the sampled times, if they lie on a grid as those of bins do and those of requests do not.
std::optional<Micros> GridStep(const CsvFile& table, const Clock& clock) {
  std::set<Micros> times;
  for (const CsvRow& row : table.sample()) {
    if (const Result<Micros> time = clock.Read(row); time.ok()) times.insert(*time);
  }
  if (times.size() < 3) return std::nullopt;
  std::multiset<Micros> steps;
  for (auto it = std::next(times.begin()); it != times.end(); ++it) steps.insert(*it - *std::prev(it));
  const Micros shortest = *steps.begin();
  const bool multiples = std::ranges::all_of(steps, [&](Micros step) { return step % shortest == 0s; });
  // A log that is stamped to the second lies on a grid too, but with repeats and holes.
  const bool unbroken =
      times.size() == table.sample().size() && steps.count(shortest) * 5 >= steps.size() * 4;
  return multiples && (shortest > 1s || (shortest == 1s && unbroken)) ? std::optional(shortest)
                                                                      : std::nullopt;
}

// The columns that hold the traffic. A log has none, since each of its rows is one request.
Result<Columns> FindValueColumns(const CsvFile& table, const Clock& clock, const TraceOptions& options) {
  Columns chosen;
  if (options.kind == TraceKind::kLog) return chosen;
  for (const std::string& name : options.value_columns) {
    const Result<size_t> column = FindNamed(table, name);
    if (!column.ok()) return column.error();
    chosen.push_back(*column);
  }
  if (!chosen.empty()) return chosen;

  const auto name = [&](size_t column) { return Name(table.header().cells[column]); };
  const Columns others = Where(AllColumns(table), [&](size_t column) { return !clock.Uses(column); });
  const Columns plain = Where(others, [&](size_t column) { return IsPlainTrafficName(name(column)); });
  if (plain.size() == 1) return plain;
  if (!options.kind && plain.empty() && Lengths::AreIn(table)) return chosen;
  const Columns numeric =
      Where(others, [&](size_t column) { return Mostly(table, column, StartsWithNumber); });
  chosen = Where(numeric,
                 [&](size_t column) { return MentionsTraffic(name(column)) || MeaningOf(table, column); });
  const bool binned = options.kind || GridStep(table, clock);
  if (chosen.empty() && binned) chosen = numeric;
  if (chosen.empty() && options.kind) return HeaderFault(table, "has no column of numbers beside the time");
  const auto is_for_counts = [&](size_t column) {
    return name(column).Is({"seconds"}) || MeaningOf(table, column);
  };
  if (chosen.empty() && binned && std::ranges::any_of(AllColumns(table), is_for_counts)) {
    return HeaderFault(
        table, "has evenly spaced times but no counts; pass --trace-kind log if each row is one request");
  }
  if (chosen.size() <= 1) return chosen;
  return HeaderFault(table,
                     std::format("which of {} holds the requests? Say with --value-column, once for each "
                                 "column to add up, or pass --trace-kind log if each row is one request",
                                 ListNames(table, chosen)));
}

Result<Meaning> FindMeaning(const CsvFile& table, const Clock& clock, const Columns& columns,
                            const TraceOptions& options) {
  if (columns.empty()) return Meaning{.kind = TraceKind::kLog};
  const std::optional<Meaning> meaning = MeaningOf(table, columns.front());
  if (options.kind)
    return meaning && meaning->kind == *options.kind ? *meaning : Meaning{.kind = *options.kind};
  const bool agree =
      std::ranges::all_of(columns, [&](size_t column) { return MeaningOf(table, column) == meaning; });
  if (meaning && agree) return *meaning;
  // In bins of a second, a count and a rate are the same.
  const Name name(table.header().cells[columns.front()]);
  if (agree && (IsPlainTrafficName(name) || name.Is({"value", "2"})) && GridStep(table, clock) == 1s)
    return Meaning{};
  return HeaderFault(table,
                     std::format("what does {} hold? Pass --trace-kind counts (requests in each bin), rates "
                                 "(per second), counter (a running total) or log (each row is one request)",
                                 ListNames(table, columns)));
}

Result<double> ReadValue(const CsvFile& table, const CsvRow& row, size_t column) {
  const std::string& cell = row.cells[column];
  if (IsGap(cell)) return 0.0;
  const Formatted formatted = SplitUnit(cell);
  const Result<double> number = table.Number(formatted.number);
  if (number.ok() && *number >= 0) return *number * formatted.factor;
  const std::string problem = number.ok() ? Quoted(cell) + " is negative" : number.error().message;
  return table.file().Fault(row.line, std::format("in column {}, {}", ListNames(table, {column}), problem));
}

}  // namespace

Result<Series> Read(CsvFile& table, const TraceOptions& options) {
  const Result<Clock> clock = Clock::Find(table, options);
  if (!clock.ok()) return clock.error();
  const Result<Columns> columns = FindValueColumns(table, *clock, options);
  if (!columns.ok()) return columns.error();
  const Result<Meaning> meaning = FindMeaning(table, *clock, *columns, options);
  if (!meaning.ok()) return meaning.error();

  Series series{.kind = meaning->kind, .rate_period = meaning->rate_period};
  bool any_value = columns->empty();
  const Result<> read = table.ForEachRow([&](const CsvRow& row) -> Result<> {
    const Result<Micros> time = clock->Read(row);
    if (!time.ok()) return time.error();
    if (columns->empty()) series.points.Add({.time = *time, .value = 1, .line = row.line});
    for (const size_t column : *columns) {
      const bool gap = IsGap(row.cells[column]);
      if (gap && series.kind == TraceKind::kCounter) continue;
      const Result<double> value = ReadValue(table, row, column);
      if (!value.ok()) return value.error();
      series.points.Add(
          {.time = *time, .value = *value, .line = row.line, .series = static_cast<int>(column)});
      any_value = any_value || !gap;
    }
    return {};
  });
  if (!read.ok()) return read.error();
  if (!any_value) return HeaderFault(table, "there is nothing under " + ListNames(table, *columns));
  series.points.Seal();
  return series;
}

}  // namespace spillway::trace_table
