#include "profiler/imports/measurements.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "lib/text/csv.h"

namespace spillway::profiler {
namespace {

constexpr double kLargestCount = 1e6;
constexpr double kLargestNumber = 1e11;  // Over a day, in microseconds.
constexpr size_t kMaxRuns = 10'000;

// One run, with whatever its file says of it.
struct Run {
  int line = 0;
  std::string model;
  std::string config;
  std::optional<double> size;
  std::optional<double> concurrency;
  std::optional<double> request_rate;  // Set if requests came at a rate, not a fixed number at once.
  std::optional<double> rows_per_second;
  // `p50`, `p99` and `mean` are in seconds.
  std::optional<double> p50;
  std::optional<double> p99;
  std::optional<double> mean;
};

struct NumberColumn {
  std::string_view name;
  std::optional<double> Run::* field;
  double factor = 1;
};

// perf_analyzer's names, then Model Analyzer's.
constexpr auto kNumberColumns = std::to_array<NumberColumn>({
    {"Concurrency", &Run::concurrency},
    {"Request Rate", &Run::request_rate},
    {"Inferences/Second", &Run::rows_per_second},
    {"p50 latency", &Run::p50, 1e-6},
    {"p99 latency", &Run::p99, 1e-6},
    {"Batch", &Run::size},
    {"Throughput (infer/sec)", &Run::rows_per_second},
    {"p50 Latency (ms)", &Run::p50, 1e-3},
    {"p99 Latency (ms)", &Run::p99, 1e-3},
});

bool IsKnownColumn(std::string_view name) {
  return std::ranges::any_of(
      kNumberColumns, [&](const NumberColumn& column) { return Lowercase(column.name) == Lowercase(name); });
}

Result<double> ReadNumber(const CsvFile& table, std::string_view cell) {
  Result<double> number = table.Number(cell);
  if (number.ok() && *number <= 0) return Fail("{} is not above zero", Quoted(cell));
  if (number.ok() && *number > kLargestNumber) return Fail("{} is too large", Quoted(cell));
  return number;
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
  std::vector<Run> runs;
  const std::optional<size_t> model = table.Find("Model");
  const std::optional<size_t> config = table.Find("Model Config Path");
  std::map<size_t, NumberColumn> numbers;
  for (const NumberColumn& wanted : kNumberColumns) {
    if (const std::optional<size_t> column = table.Find(wanted.name)) numbers.emplace(*column, wanted);
  }
  const Result<> read = table.ForEachRow([&](const TableRow& row) -> Result<> {
    if (runs.size() == kMaxRuns) return table.file().Fault(std::format("has more than {} runs", kMaxRuns));
    Run& run = runs.emplace_back(Run{.line = row.line});
    if (model) run.model = row.cells[*model];
    if (config) run.config = row.cells[*config];
    for (const auto& [column, wanted] : numbers) {
      const Result<double> number = ReadNumber(table, row.cells[column]);
      if (!number.ok()) {
        return table.file().Fault(row.line,
                                  std::format("in column \"{}\", {}", wanted.name, number.error().message));
      }
      run.*wanted.field = *number * wanted.factor;
    }
    return {};
  });
  if (!read.ok()) return read.error();
  return runs;
}

bool IsMlperfSummary(TextFile& file) {
  return std::ranges::any_of(file.Peek(5),
                             [](const Line& line) { return Trim(line.text) == "MLPerf Results Summary"; });
}

Result<std::vector<Run>> ReadMlperfSummary(TextFile& file) {
  constexpr size_t kMaxEntries = 1000;  // A summary has a few dozen.
  std::map<std::string, Line, std::less<>> entries;
  while (const std::optional<Line> line = file.Next()) {
    const std::vector<std::string_view> parts = SplitAt(line->text, ':');
    if (parts.size() == 2 && entries.size() < kMaxEntries)
      entries.try_emplace(std::string(parts[0]), Line{line->number, std::string(parts[1])});
  }
  if (!file.status().ok()) return file.status().error();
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
    return std::vector{Run{.line = scenario.number, .rows_per_second = number("Samples per second")}};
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
  return std::vector{run};
}

// Keeps the runs whose `property` equals `wanted` or is empty. If `wanted` is empty, all runs must have the
// same value, unless `several` is true.
Result<> Pick(std::vector<Run>& runs, std::string_view flag, const std::string& wanted,
              const std::function<std::string(const Run&)>& property, bool several = false) {
  std::set<std::string> values;
  for (const Run& run : runs) values.insert(property(run));
  const std::string choices = Join({values.begin(), values.end()}, ", ");
  if (wanted.empty())
    return values.size() == 1 || several ? Result<>() : Fail("choose one of {} with {}", choices, flag);
  std::erase_if(runs, [&](const Run& run) { return !property(run).empty() && property(run) != wanted; });
  return runs.empty() ? Fail("has no run for {} {}, only for {}", flag, wanted, choices) : Result<>();
}

Result<> PickRuns(std::vector<Run>& runs, const ImportOptions& options) {
  const auto text = [](std::optional<double> number) { return number ? std::format("{}", *number) : ""; };
  const auto of = [&](std::optional<double> Run::* field) {
    return [=](const Run& run) { return text(run.*field); };
  };
  Result<> picked = Pick(runs, "--model", options.model, &Run::model);
  if (picked.ok()) picked = Pick(runs, "--config", options.config, &Run::config);
  if (picked.ok()) picked = Pick(runs, "--request-rate", text(options.request_rate), of(&Run::request_rate));
  if (picked.ok()) picked = Pick(runs, "--batch-size", text(options.batch_size), of(&Run::size), true);
  if (picked.ok())
    picked = Pick(runs, "--concurrency", text(options.concurrency), of(&Run::concurrency), true);
  return picked;
}

// The most calls in flight that the run's rate and latency imply, by Little's law. The result is at least 1,
// because one call at a time claims no parallel work.
std::optional<double> MostInFlight(const Run& run) {
  const std::optional<double> latency = run.mean ? run.mean : run.p99;
  if (!run.request_rate || !latency) return std::nullopt;
  return std::max(1.0, std::floor(*run.request_rate * *latency));
}

// Lists everything that `run` lacks, so that the user need not discover the flags one by one.
std::vector<std::string> Lacks(const Run& run, const ImportOptions& options) {
  std::vector<std::string> lacks;
  if (!run.size && !options.batch_size) lacks.emplace_back("the batch size (--batch-size N)");
  if (!run.concurrency && !options.concurrency) {
    const std::optional<double> most = MostInFlight(run);
    lacks.push_back(std::format("the calls that one replica runs at once (--concurrency N{})",
                                most ? std::format("; this run shows up to {}", *most) : ""));
  }
  if (!run.p50 && !options.p50) {
    lacks.push_back(std::format("a median (--p50 DURATION, {}or --p50 p99 to be cautious)",
                                run.request_rate ? "" : "--p50 mean to work it out from the throughput, "));
  }
  if (!run.p99 && !options.p99) lacks.emplace_back("a batch's p99 (--p99 DURATION)");
  return lacks;
}

Result<Seconds> Median(const Run& run, const Measurement& known, const ImportOptions& options) {
  if (run.p50) return Seconds(*run.p50);
  const auto choice = options.p50.value_or(StandIn::kP99);
  if (const auto* given = std::get_if<Seconds>(&choice)) return *given;
  if (std::get<StandIn>(choice) == StandIn::kP99) return known.batch.p99;
  if (run.request_rate || !run.rows_per_second)
    return Fail("--p50 mean needs the throughput of a server that was kept busy");
  return Seconds(static_cast<double>(known.batch.size) * known.concurrency / *run.rows_per_second);
}

Result<Measurement> Complete(const Run& run, const ImportOptions& options) {
  if (const std::vector<std::string> lacks = Lacks(run, options); !lacks.empty())
    return Fail("does not give {}", Join(lacks, ", or "));
  const double size = run.size.value_or(options.batch_size.value_or(1));
  const double concurrency = run.concurrency.value_or(options.concurrency.value_or(1));
  for (const double count : {size, concurrency}) {
    if (count != std::floor(count) || count > kLargestCount)
      return Fail("{} is no batch size or concurrency", count);
  }
  if (const std::optional<double> most = MostInFlight(run); most && concurrency > *most) {
    return Fail("the run had at most {} calls in flight, so it says nothing of --concurrency {}", *most,
                concurrency);
  }
  Measurement measurement{.concurrency = static_cast<int>(concurrency),
                          .batch = {.size = static_cast<int>(size)}};
  measurement.batch.p99 = run.p99 ? Seconds(*run.p99) : options.p99.value_or(0s);
  const Result<Seconds> p50 = Median(run, measurement, options);
  if (!p50.ok()) return p50.error();
  measurement.batch.p50 = *p50;
  if (*p50 > measurement.batch.p99) {
    return Fail("the median, {}, is above the p99, {}", FormatDuration(*p50),
                FormatDuration(measurement.batch.p99));
  }
  // perf_analyzer does not record its batch size, but a wrong one breaks Little's law.
  if (!run.size && run.p50 && run.concurrency && run.rows_per_second) {
    const double implied = *run.rows_per_second * *run.p50 / concurrency;
    if (implied > size * 1.5 || implied < size / 1.5) {
      return Fail("its throughput and latency are those of batches of about {:.0f}, not --batch-size {}",
                  implied, size);
    }
  }
  return measurement;
}

Result<std::vector<Measurement>> Finish(Result<std::vector<Run>> runs, const TextFile& file,
                                        const ImportOptions& options) {
  if (!runs.ok()) return runs.error();
  if (const Result<> picked = PickRuns(*runs, options); !picked.ok())
    return file.Fault(picked.error().message);
  std::vector<Measurement> measurements;
  for (const Run& run : *runs) {
    const Result<Measurement> measurement = Complete(run, options);
    if (!measurement.ok()) return file.Fault(run.line, measurement.error().message);
    measurements.push_back(*measurement);
  }
  return measurements;
}

}  // namespace

Result<std::vector<Measurement>> ImportMeasurements(const std::filesystem::path& path,
                                                    const ImportOptions& options) {
  Result<TextFile> file = TextFile::Open(path, {.file_mebibytes = 8});
  if (!file.ok()) return file.error();
  if (IsMlperfSummary(*file)) return Finish(ReadMlperfSummary(*file), *file, options);
  Result<CsvFile> table = CsvFile::Open(*std::move(file), IsKnownColumn, options.decimal_mark);
  if (!table.ok()) return table.error();
  return Finish(ReadTable(*table), table->file(), options);
}

}  // namespace spillway::profiler
