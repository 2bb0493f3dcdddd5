#include "profiler/imports/run_files.h"

#include <algorithm>
#include <array>
#include <map>

#include "lib/text/csv.h"

namespace spillway::profiler {
namespace {

constexpr double kLargestNumber = 1e11;  // Over a day, in microseconds.
constexpr size_t kMaxRuns = 10'000;
constexpr std::string_view kMlperfTitle = "MLPerf Results Summary";

struct NumberColumn {
  std::string_view name;
  std::optional<double> Run::* field;
  double factor = 1;
  double rounding = 0;  // A zero in a column that is rounded stands for up to this.
};

// perf_analyzer's names, then Model Analyzer's.
constexpr auto kNumberColumns = std::to_array<NumberColumn>({
    {"Batch Size", &Run::size},
    {"Concurrency", &Run::concurrency},
    {"Request Rate", &Run::request_rate},
    {"Inferences/Second", &Run::rows_per_second},
    {"p50 latency", &Run::p50, 1e-6},
    {"p99 latency", &Run::p99, 1e-6},
    {"Batch", &Run::size},
    {"Throughput (infer/sec)", &Run::rows_per_second, 1, kModelAnalyzerRounding},
    {"p50 Latency (ms)", &Run::p50, 1e-3, kModelAnalyzerRounding},
    {"p99 Latency (ms)", &Run::p99, 1e-3, kModelAnalyzerRounding},
});

bool IsKnownColumn(std::string_view name) {
  return std::ranges::any_of(
      kNumberColumns, [&](const NumberColumn& column) { return Lowercase(column.name) == Lowercase(name); });
}

// Each model's part of a cell. For models that ran together, Model Analyzer writes a list, which may follow a
// figure for all of them: "2,1" or "250.0, [200.0,50.0]".
Result<std::vector<std::string_view>> PartsOf(std::string_view cell, size_t models) {
  if (models == 1) return std::vector{cell};
  std::string_view list = cell;
  if (const size_t open = cell.find('['); open != std::string_view::npos && cell.ends_with(']'))
    list = cell.substr(open + 1, cell.size() - open - 2);
  std::vector<std::string_view> parts = SplitAt(list, ',');
  if (parts.size() == models) return parts;
  return Fail("{} does not have a value for each of the row's {} models", Quoted(cell), models);
}

// Reads the cell of `column` into the runs of its row.
Result<> ReadNumbers(const CsvFile& table, std::string_view cell, const NumberColumn& column,
                     std::vector<Run>& runs) {
  const Result<std::vector<std::string_view>> parts = PartsOf(cell, runs.size());
  if (!parts.ok()) return parts.error();
  for (size_t i = 0; i < runs.size(); ++i) {
    const std::string_view text = (*parts)[i];
    const Result<double> number = table.Number(text);
    if (!number.ok()) return number.error();
    const double value = *number == 0 ? column.rounding : *number;
    if (value <= 0) return Fail("{} is not above zero", Quoted(text));
    if (value > kLargestNumber) return Fail("{} is too large", Quoted(text));
    runs[i].*column.field = value * column.factor;
  }
  return {};
}

// Where a table has the columns that are read.
struct Columns {
  std::optional<size_t> model;
  std::optional<size_t> config;
  std::map<size_t, NumberColumn> numbers;
};

// A run for each model of the row.
Result<std::vector<Run>> ReadRow(const CsvFile& table, const Columns& columns, const TableRow& row) {
  std::vector<Run> runs;
  const std::string_view models = columns.model ? row.cells[*columns.model] : std::string_view();
  for (const std::string_view model : SplitAt(models, ','))
    runs.push_back({.line = row.line, .model = std::string(model)});
  if (columns.config) {
    const Result<std::vector<std::string_view>> configs = PartsOf(row.cells[*columns.config], runs.size());
    if (!configs.ok()) return configs.error();
    for (size_t i = 0; i < runs.size(); ++i) runs[i].config = (*configs)[i];
  }
  for (const auto& [place, column] : columns.numbers) {
    if (const Result<> read = ReadNumbers(table, row.cells[place], column, runs); !read.ok())
      return Fail("in column \"{}\", {}", column.name, read.error().message);
  }
  return runs;
}

Result<std::vector<Run>> ReadTable(CsvFile& table) {
  if (table.Find("GPU UUID")) {
    return table.file().Fault(
        "is Model Analyzer's table of GPU use, which has no latencies; import metrics-model-inference.csv");
  }
  if (!table.Find("Inferences/Second") && !table.Find("Throughput (infer/sec)")) {
    return table.file().Fault(
        "is not an MLPerf summary, and has neither perf_analyzer's column \"Inferences/Second\" nor Model "
        "Analyzer's \"Throughput (infer/sec)\"");
  }
  Columns columns{.model = table.Find("Model"), .config = table.Find("Model Config Path")};
  for (const NumberColumn& wanted : kNumberColumns) {
    if (const std::optional<size_t> column = table.Find(wanted.name))
      columns.numbers.emplace(*column, wanted);
  }
  std::vector<Run> runs;
  const Result<> read = table.ForEachRow([&](const TableRow& row) -> Result<> {
    // Joined files repeat the header, whose first cell may then have a byte-order mark before it.
    const auto is_heading = [](const std::string& cell, const std::string& name) {
      return cell.ends_with(name);
    };
    if (std::ranges::equal(row.cells, table.header().cells, is_heading)) return {};
    Result<std::vector<Run>> more = ReadRow(table, columns, row);
    if (!more.ok()) return table.file().Fault(row.line, more.error().message);
    std::ranges::move(*more, std::back_inserter(runs));
    if (runs.size() > kMaxRuns) return table.file().Fault(std::format("has more than {} runs", kMaxRuns));
    return {};
  });
  if (!read.ok()) return read.error();
  if (runs.empty()) return table.file().Fault("has no rows of data");
  return runs;
}

bool IsMlperfTitle(const Line& line) { return Trim(line.text) == kMlperfTitle; }

// The lines of one summary that are "KEY : VALUE", by key.
using Entries = std::map<std::string, Line, std::less<>>;

Result<Run> ReadMlperfRun(Entries entries, const TextFile& file) {
  const auto number = [&](const char* key, double factor = 1) -> std::optional<double> {
    const double value = ToNumber(entries[key].text).value_or(0);
    return value > 0 ? std::optional(value * factor) : std::nullopt;
  };
  if (const Line& verdict = entries["Result is"]; verdict.text != "VALID") {
    return file.Fault(std::max(1, verdict.number), "MLPerf does not call this run VALID");
  }

  const Line& scenario = entries["Scenario"];
  // The time of an Offline sample is its place in one long queue, and says nothing of a batch.
  if (scenario.text == "Offline")
    return Run{.line = scenario.number, .rows_per_second = number("Samples per second")};
  Run run{.line = scenario.number,
          .size = number("samples_per_query"),
          .p50 = number("50.00 percentile latency (ns)", 1e-9),
          .p99 = number("99.00 percentile latency (ns)", 1e-9),
          .mean = number("Mean latency (ns)", 1e-9)};
  if (scenario.text == "Server") {
    run.request_rate = run.rows_per_second = number("Completed samples per second");
  } else if (scenario.text == "SingleStream" || scenario.text == "MultiStream") {
    run.concurrency = 1;
  } else {
    return file.Fault(std::max(1, scenario.number),
                      Quoted(scenario.text) + " is not one of MLPerf's scenarios");
  }
  return run;
}

Result<std::vector<Run>> ReadMlperfSummaries(TextFile& file) {
  constexpr size_t kMaxEntries = 1000;  // A summary has a few dozen.
  std::vector<Entries> summaries;
  while (const std::optional<Line> line = file.Next()) {
    if (IsMlperfTitle(*line)) summaries.emplace_back();
    const std::vector<std::string_view> parts = SplitAt(line->text, ':');
    if (parts.size() == 2 && !summaries.empty() && summaries.back().size() < kMaxEntries)
      summaries.back().try_emplace(std::string(parts[0]), Line{line->number, std::string(parts[1])});
  }
  if (!file.status().ok()) return file.status().error();
  std::vector<Run> runs;
  for (Entries& entries : summaries) {
    Result<Run> run = ReadMlperfRun(std::move(entries), file);
    if (!run.ok()) return run.error();
    runs.push_back(*std::move(run));
  }
  return runs;
}

}  // namespace

Result<std::vector<Run>> ReadRuns(const std::filesystem::path& path, char decimal_mark) {
  Result<TextFile> file = TextFile::Open(path, {.file_mebibytes = 8});
  if (!file.ok()) return file.error();
  if (std::ranges::any_of(file->Peek(5), IsMlperfTitle)) return ReadMlperfSummaries(*file);
  Result<CsvFile> table = CsvFile::Open(*std::move(file), IsKnownColumn, decimal_mark);
  if (!table.ok()) return table.error();
  return ReadTable(*table);
}

}  // namespace spillway::profiler
