#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "lib/api/latency_curve.h"

namespace spillway::profiler {

// What to take for a median that a file lacks, if not a time that the user gives.
enum class StandIn : uint8_t {
  kP99,   // Cautious: the planner then buys more than is needed.
  kMean,  // Worked out from the throughput.
};

// What the user says of a file. Each fills in what the file lacks, or picks among the rows that it has.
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

struct Measurement {
  int concurrency = 1;
  BatchLatency batch;
};

// Reads a perf_analyzer CSV, a Model Analyzer inference CSV or an MLPerf summary. Invents nothing: where a
// number is missing or a row is in doubt, the error names the flag that settles it.
Result<std::vector<Measurement>> ImportMeasurements(const std::filesystem::path& path,
                                                    const ImportOptions& options);

}  // namespace spillway::profiler
