#include "lib/workload/trace/table/values.h"

#include <cmath>

#include "lib/workload/trace/lengths.h"
#include "lib/workload/trace/table/rows.h"
#include "lib/workload/trace/table/time_columns.h"

namespace spillway::trace_table {
namespace {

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

// Grafana makes a query, or a metric with its labels, the name of a series that has no legend.
bool IsQuery(std::string_view title) {
  return std::ranges::any_of(Name::Phrases{"rate(", "increase(", "_total)", "{"}, [&](std::string_view sign) {
    return title.find(sign) != std::string_view::npos;
  });
}

bool IsPlainTrafficName(const Name& name) {
  return name.Is(
      {"requests", "count", "counts", "request count", "req count", "doc count", "rate", "rps", "qps"});
}

bool MentionsTraffic(const Name& name) {
  return IsPlainTrafficName(name) || name.Is({"value", "sum", "req per s", "req per sec"}) ||
         name.Has({"requests", "reqs", "invocations", "hits", "calls", "queries", "arrivals", "rps", "qps",
                   "rpm", "request rate"});
}

// The header of Spillway's own format, whose values are counts whatever their shape.
bool IsOwnFormat(const TableFile& table) {
  return table.header().cells.size() == 2 && NameOf(table, 0).Is({"seconds"}) &&
         NameOf(table, 1).Is({"requests"});
}

// What the column's name or its cells' unit say of it, if they leave no doubt.
std::optional<Meaning> MeaningOf(const TableFile& table, size_t column) {
  for (const TableRow& row : table.sample()) {
    const Formatted cell = SplitUnit(row.cells[column]);
    if (cell.rate_period && StartsWithNumber(cell.number))
      return Meaning{TraceKind::kRates, *cell.rate_period};
  }
  const std::string& title = table.header().cells[column];
  if (IsQuery(title)) return MeaningOfQuery(title);
  const Name name(title);
  if (!MentionsTraffic(name) || name.Is({"value", "sum"}) || name.Has({"cumulative"}) ||
      title.ends_with("_total")) {
    return std::nullopt;
  }
  // These tell of some of the requests, or of something else about them.
  if (name.Has({"failed", "error", "errors", "active", "concurrent", "flight", "pending", "queued", "running",
                "waiting", "latency", "duration"}))
    return std::nullopt;
  if (name.Has({"rpm", "per m", "per min", "per minute"})) return Meaning{TraceKind::kRates, 1min};
  if (name.Has({"per h", "per hour"})) return Meaning{TraceKind::kRates, 1h};
  if (name.Has({"rps", "qps", "rate", "per s", "per sec", "per second"})) return Meaning{TraceKind::kRates};
  // A dashboard's "Requests" is often a rate, and fractions give that away.
  const bool fractions = Mostly(table, column, [&](std::string_view cell) {
    const Result<double> number = table.Number(cell);
    return number.ok() && *number != std::floor(*number);
  });
  if (fractions) return std::nullopt;
  return Meaning{.is_guess = !IsOwnFormat(table)};
}

// How the sampled times lie. Those of bins are on a grid, and those of requests are not.
struct Spacing {
  std::optional<Micros> grid;  // Its step, which is about a second or more.
  bool is_even = false;        // Whether nearly every point of the grid has a row.
  bool has_repeats = false;
  bool has_fractions = false;  // Of a second.
};

Spacing SpacingOf(const TableFile& table, const Clock& clock) {
  constexpr Micros kShortestGrid = 950ms;  // A second, less its jitter.
  constexpr double kMostJitter = 0.05;  // Of a step. A scraper is more punctual than that, and chance is not.
  constexpr double kEvenShare = 0.8;    // Of the steps, since a few bins may be missing.
  std::set<Micros> times;
  for (const TableRow& row : table.sample()) {
    if (const Result<Micros> time = clock.Read(row); time.ok()) times.insert(*time);
  }
  Spacing spacing{.has_repeats = times.size() < table.sample().size(),
                  .has_fractions = std::ranges::any_of(times, [](Micros time) { return time % 1s != 0s; })};
  if (times.size() < 3) return spacing;
  std::vector<Micros> steps;
  for (auto it = std::next(times.begin()); it != times.end(); ++it) steps.push_back(*it - *std::prev(it));
  std::ranges::sort(steps);
  const Micros median = steps[steps.size() / 2];
  const auto usual = std::ranges::count_if(
      steps, [&](Micros step) { return std::chrono::abs(step - median) <= kMostJitter * median; });
  // A log that is stamped to the second lies on a grid too, but with repeats or holes.
  spacing.is_even = usual >= kEvenShare * std::ssize(steps) && median >= kShortestGrid &&
                    (median > 1s || !spacing.has_repeats);
  const Micros shortest = steps.front();
  if (shortest > 1s && std::ranges::all_of(steps, [&](Micros step) { return step % shortest == 0s; }))
    spacing.grid = shortest;
  if (spacing.is_even) spacing.grid = median;
  return spacing;
}

Result<Columns> FindValueColumns(const TableFile& table, const Clock& clock, const TraceOptions& options) {
  if (options.kind == TraceKind::kLog) return Columns();
  if (!options.value_columns.empty()) return FindNamed(table, options.value_columns);

  const Columns of_requests = RequestColumns(table);
  const Columns others = Where(AllColumns(table), [&](size_t column) { return !clock.Uses(column); });
  const Columns plain =
      Where(others, [&](size_t column) { return IsPlainTrafficName(NameOf(table, column)); });
  const Columns numeric = Where(others, [&](size_t column) {
    return Mostly(table, column, StartsWithNumber) && !Contains(of_requests, column) &&
           !HasDates(table, column);
  });
  Columns chosen = plain.size() == 1 ? plain : Where(numeric, [&](size_t column) {
    return MentionsTraffic(NameOf(table, column)) || MeaningOf(table, column);
  });
  const Spacing spacing = SpacingOf(table, clock);
  // Rows with a method or a path are single requests, unless they are counted on a grid. A log may have a
  // column such as "RequestCount" too, but then its times show what it is.
  const bool is_http_log =
      (!of_requests.empty() || HasPaths(table)) &&
      (chosen.empty() ? !(spacing.grid && spacing.has_repeats) : !spacing.grid && spacing.has_fractions);
  if (!options.kind && (is_http_log || (plain.empty() && Lengths::AreIn(table)))) return Columns();

  if (chosen.empty() && (options.kind || spacing.grid)) chosen = numeric;
  if (chosen.empty() && options.kind) return HeaderFault(table, "has no column of numbers beside the time");
  const auto is_for_bins = [&](size_t column) {
    return NameOf(table, column).Is({"seconds", "series", "metric", "value"}) || MeaningOf(table, column);
  };
  if (chosen.empty() &&
      (spacing.is_even || (spacing.grid && std::ranges::any_of(AllColumns(table), is_for_bins)))) {
    return HeaderFault(
        table, "has evenly spaced times but no counts; pass --trace-kind log if each row is one request");
  }
  // CloudWatch's average of a count is that of its samples, each of which is one.
  if (chosen.size() == 1 && options.kind == TraceKind::kCounts &&
      NameOf(table, chosen.front()).Is({"average", "minimum", "maximum"})) {
    return HeaderFault(
        table, std::format("{} is no count of requests; export the Sum, or name it with --value-column",
                           ListNames(table, chosen)));
  }
  if (chosen.size() <= 1) return chosen;
  return HeaderFault(table,
                     std::format("which of {} holds the requests? Say with --value-column, once for each "
                                 "column to add up, or pass --trace-kind log if each row is one request",
                                 ListNames(table, chosen)));
}

Result<Meaning> FindMeaning(const TableFile& table, const Clock& clock, const Columns& columns,
                            const TraceOptions& options) {
  if (columns.empty()) return Meaning{.kind = TraceKind::kLog};
  const std::optional<Meaning> meaning = MeaningOf(table, columns.front());
  if (options.kind) return Declared(*options.kind, meaning);
  const bool agree =
      std::ranges::all_of(columns, [&](size_t column) { return MeaningOf(table, column) == meaning; });
  if (meaning && agree) return *meaning;
  // In bins of a second, a count and a rate are the same.
  const Name name = NameOf(table, columns.front());
  if (agree && (IsPlainTrafficName(name) || name.Is({"value", "2"})) && SpacingOf(table, clock).grid == 1s)
    return Meaning{.is_guess = true};
  return HeaderFault(table, std::format("what does {} hold? {}, or log if each row is one request",
                                        ListNames(table, columns), kAskForKind));
}

}  // namespace

Result<Values> Values::Find(const TableFile& table, const Clock& clock, const TraceOptions& options) {
  const Result<Columns> columns = FindValueColumns(table, clock, options);
  const Result<Meaning> meaning =
      columns.ok() ? FindMeaning(table, clock, *columns, options) : columns.error();
  if (!meaning.ok()) return meaning.error();
  return Values{*columns, *meaning};
}

Result<double> ReadValue(const TableFile& table, const TableRow& row, size_t column) {
  const std::string& cell = row.cells[column];
  if (IsGap(cell)) return std::nan("");
  const Formatted formatted = SplitUnit(cell);
  const Result<double> number = table.Number(formatted.number);
  if (number.ok() && *number >= 0) return *number * formatted.factor;
  return CellFault(table, row, column, number.ok() ? Quoted(cell) + " is negative" : number.error().message);
}

}  // namespace spillway::trace_table
