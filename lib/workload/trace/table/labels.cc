#include "lib/workload/trace/table/labels.h"

#include "lib/workload/trace/survey.h"

namespace spillway::trace_table {
namespace {

bool IsLabelName(const Name& name) {
  return name.Has({"series",    "pod",   "instance", "host",   "hostname", "node",  "replica",
                   "container", "job",   "service",  "region", "zone",     "label", "labels",
                   "metric",    "model", "endpoint", "route",  "path",     "method"}) ||
         name.Is({"server", "status", "status code", "code"});
}

std::string KeyOf(const TableRow& row, const Columns& columns) {
  std::string key;
  for (const size_t column : columns) key.append(row.cells[column]).push_back('\0');
  return key;
}

// How the sample's rows lie in time, once `columns` has divided them into groups.
enum class Split : uint8_t {
  kOneGroup,
  kInStep,     // Groups have rows at the same time.
  kOutOfStep,  // They never do, but each is regular, and they overlap.
  kNoSeries,   // The column is only a remark on the rows of one series.
};

Split SplitBy(const TableFile& table, const Clock& clock, const Columns& columns) {
  std::map<std::string, std::set<Micros>> groups;
  for (const TableRow& row : table.sample()) {
    if (const Result<Micros> time = clock.Read(row); time.ok()) groups[KeyOf(row, columns)].insert(*time);
  }
  if (groups.size() <= 1) return Split::kOneGroup;
  std::set<Micros> all;
  size_t rows = 0;
  size_t regular_rows = 0;
  Micros spans{};
  for (const auto& [key, times] : groups) {
    Steps steps;
    for (auto it = std::next(times.begin()); it != times.end(); ++it) steps.Add(*it - *std::prev(it));
    all.insert(times.begin(), times.end());
    rows += times.size();
    if (times.size() == 2 || steps.AreRegular()) regular_rows += times.size();
    spans += *times.rbegin() - *times.begin();
  }
  if (all.size() < rows) return Split::kInStep;
  const bool overlap = spans > *all.rbegin() - *all.begin();
  return overlap && 2 * regular_rows > rows ? Split::kOutOfStep : Split::kNoSeries;
}

// A series that is the sum of the others would count all traffic twice.
Result<> CheckNoTotal(const TableFile& table, size_t column) {
  const std::set<std::string_view> labels = ValuesIn(table, column);
  const auto total = std::ranges::find_if(labels, [](std::string_view label) {
    return Name(label).Is({"total", "all", "sum", "aggregated", "overall"});
  });
  if (labels.size() == 1 || total == labels.end()) return {};
  return HeaderFault(table,
                     std::format("the series {} may be the sum of the others; pass --where '{}={}' if so, or "
                                 "else --sum-rows",
                                 Quoted(*total), table.header().cells[column], *total));
}

}  // namespace

Result<Labels> Labels::Find(const TableFile& table, const Clock& clock, const Values& values,
                            const TraceOptions& options) {
  if (values.meaning.kind == TraceKind::kLog) return Labels({});
  if (!options.series_columns.empty()) {
    const Result<Columns> columns = FindNamed(table, options.series_columns);
    return columns.ok() ? Result(Labels(*columns)) : columns.error();
  }
  const Columns others = Where(AllColumns(table), [&](size_t column) {
    return !clock.Uses(column) && !Contains(values.columns, column);
  });
  const auto is_text = [&](size_t column) {
    return !Mostly(table, column, [&](std::string_view cell) { return table.Number(cell).ok(); });
  };
  const Columns named = Where(others, [&](size_t column) {
    const Name name = NameOf(table, column);
    return IsLabelName(name) && (is_text(column) || name.Is({"status", "status code", "code"}));
  });
  const Split split = SplitBy(table, clock, named);
  for (const size_t column : options.sum_rows ? Columns() : named) {
    if (const Result<> checked = CheckNoTotal(table, column); !checked.ok()) return checked.error();
  }
  if (split == Split::kInStep || split == Split::kOutOfStep) return Labels(named);

  // Counts add up to the same, whether or not they are several series.
  const bool is_open = values.meaning.kind != TraceKind::kCounts && !options.bin;
  for (const size_t column : is_open ? Where(others, is_text) : Columns()) {
    if (SplitBy(table, clock, {column}) != Split::kOutOfStep) continue;
    return HeaderFault(
        table, std::format("{0} may name series that are out of step; pass --series-column {0} if so, "
                           "or else give the width of the bins with --bin",
                           ListNames(table, {column})));
  }
  // One counter may follow another, as when a pod is replaced.
  const bool is_counter = values.meaning.kind == TraceKind::kCounter;
  return Labels(split == Split::kOneGroup || is_counter ? named : Columns());
}

int Labels::NumberOf(const TableRow& row) {
  return columns_.empty() ? 0 : numbers_.try_emplace(KeyOf(row, columns_), numbers_.size()).first->second;
}

}  // namespace spillway::trace_table
