#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "lib/api/latency_curve.h"

namespace spillway::profiler {

// What to use for the median latency when a file lacks it and the user gives no time.
enum class StandIn : uint8_t {
  kP99,   // Cautious: the planner then buys more than is needed.
  kMean,  // Worked out from the throughput.
};

// What the user says about a file to import. Each field fills in what the file lacks, or selects rows.
struct ImportOptions {
  std::optional<int> batch_size;
  std::optional<int> concurrency;
  std::optional<double> request_rate;
  std::string model;
  std::string config;
  std::optional<std::variant<StandIn, Seconds>> p50;
  std::optional<Seconds> p99;
  char decimal_mark = 0;
};

// The imported latency of one batch size at one concurrency.
struct Measurement {
  int concurrency = 1;
  BatchLatency batch;
  std::string subject;  // The model, configuration and request rate, as far as the file names them.
};

// Reads a perf_analyzer CSV, a Model Analyzer inference CSV or an MLPerf summary. Invents nothing: where a
// number is missing or a row is in doubt, the error names the flag that settles it.
Result<std::vector<Measurement>> ImportMeasurements(const std::filesystem::path& path,
                                                    const ImportOptions& options);

}  // namespace spillway::profiler
