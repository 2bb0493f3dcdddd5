#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "lib/api/result.h"

namespace spillway::profiler {

// Model Analyzer writes its figures with one decimal, so each may be this far from what was measured.
inline constexpr double kModelAnalyzerRounding = 0.05;

// One model's part in one run of another tool, with whatever the file says of it.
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

// Reads a perf_analyzer CSV, a Model Analyzer inference CSV or an MLPerf summary, or several of one kind that
// were joined. `decimal_mark` is as for CsvFile.
Result<std::vector<Run>> ReadRuns(const std::filesystem::path& path, char decimal_mark);

}  // namespace spillway::profiler
