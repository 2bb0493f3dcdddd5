#include "profiler/imports/measurements.h"

#include <algorithm>
#include <cmath>

#include "profiler/imports/pick.h"
#include "profiler/imports/run_files.h"

namespace spillway::profiler {
namespace {

constexpr double kLargestCount = 1e6;
// perf_analyzer counts the calls that end in a window, by default of this length, so it may be one call out.
constexpr Seconds kCountingWindow = 5s;
// How far a run's median may be from the mean that its throughput implies. Sizes are usually twice apart.
constexpr double kMedianToMean = 1.5;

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
  const double in_flight = static_cast<double>(known.batch.size) * known.concurrency;
  const Seconds mean(in_flight / *run.rows_per_second);
  const Seconds least(in_flight / (*run.rows_per_second + kModelAnalyzerRounding));
  if (least <= known.batch.p99 + (kModelAnalyzerRounding * 1ms)) return std::min(mean, known.batch.p99);
  return Fail("its throughput makes the mean {}, which is above the p99, {}; give --p50 p99 or a duration",
              FormatDuration(mean), FormatDuration(known.batch.p99));
}

std::string SubjectOf(const Run& run) {
  std::vector<std::string> parts = {run.model, run.config};
  // MLPerf's rate is measured, and so differs a little between repeats.
  if (run.request_rate && !run.mean) parts.push_back(std::format("{} requests a second", *run.request_rate));
  std::erase(parts, "");
  return Printable(Join(parts, ", "));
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
                          .batch = {.size = static_cast<int>(size)},
                          .subject = SubjectOf(run)};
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
    const double one_call = size * (Seconds(*run.p50) / kCountingWindow) / concurrency;
    if (implied - one_call > size * kMedianToMean || implied + one_call < size / kMedianToMean) {
      return Fail("its throughput and latency are those of batches of about {:.0f}, not --batch-size {}",
                  implied, size);
    }
  }
  // At a set rate, a server that falls behind answers fewer rows than were sent, but never more.
  if (!run.size && run.request_rate && run.rows_per_second) {
    if (const double implied = *run.rows_per_second / *run.request_rate; implied > size * kMedianToMean) {
      return Fail("its throughput and rate are those of batches of about {:.0f}, not --batch-size {}",
                  implied, size);
    }
  }
  return measurement;
}

}  // namespace

Result<std::vector<Measurement>> ImportMeasurements(const std::filesystem::path& path,
                                                    const ImportOptions& options) {
  Result<std::vector<Run>> runs = ReadRuns(path, options.decimal_mark);
  if (!runs.ok()) return runs.error();
  if (const Result<> picked = PickRuns(*runs, options); !picked.ok())
    return Fail("{}: {}", path.string(), picked.error().message);
  std::vector<Measurement> measurements;
  for (const Run& run : *runs) {
    Result<Measurement> measurement = Complete(run, options);
    if (!measurement.ok()) return Fail("{}:{}: {}", path.string(), run.line, measurement.error().message);
    measurements.push_back(*std::move(measurement));
  }
  return measurements;
}

}  // namespace spillway::profiler
