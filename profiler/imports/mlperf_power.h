#pragma once

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "lib/api/units.h"

namespace spillway::profiler {

struct PowerSample {
  Seconds time{};
  double watts = 0;
};

// Reads a line of MLPerf's spl.txt, with the time since the Unix epoch. Nothing if it holds no positive
// power.
std::optional<PowerSample> ParsePowerLine(std::string_view line);

// The power drawn during one MLPerf run.
struct PowerRun {
  Seconds duration{};
  std::vector<PowerSample>
      samples;  // Between power_begin and power_end, timed from the first of those. Not empty.

  // Nothing if there is no sample that early.
  [[nodiscard]] std::optional<double> MeanWattsOver(Seconds prefix) const;
  [[nodiscard]] double MeanWatts() const { return MeanWattsOver(duration).value_or(0); }
};

struct PowerRuns {
  PowerRun ranging;
  PowerRun testing;

  // Testing's mean over ranging's, less one, in percent to two decimals.
  [[nodiscard]] double Delta() const;
  // MLPerf's rule is one-sided: only a testing run that looks too frugal fails.
  [[nodiscard]] bool Agree() const { return Delta() > -5; }
};

// `folder` has `ranging` beside `run_1` or `testing`, each with spl.txt and mlperf_log_detail.txt.
Result<PowerRuns> ReadPowerRuns(const std::filesystem::path& folder);

}  // namespace spillway::profiler
