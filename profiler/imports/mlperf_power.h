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

// Parses a line of MLPerf's spl.txt. The sample's time counts from the Unix epoch. Returns nullopt if the
// line holds no positive power.
std::optional<PowerSample> ParsePowerLine(std::string_view line);

// The power drawn during one MLPerf run.
struct PowerRun {
  Seconds duration{};
  // The samples between power_begin and power_end, timed from power_begin. Never empty.
  std::vector<PowerSample> samples;

  // The mean power over the first `prefix` of the run. Nullopt if there is no sample that early.
  [[nodiscard]] std::optional<double> MeanWattsOver(Seconds prefix) const;
  [[nodiscard]] double MeanWatts() const { return MeanWattsOver(duration).value_or(0); }
};

// The two runs of an MLPerf power measurement.
struct PowerRuns {
  PowerRun ranging;
  PowerRun testing;

  // By how many percent the testing run's mean power exceeds the ranging run's, to two decimals.
  [[nodiscard]] double Delta() const;
  // Whether the runs pass MLPerf's check, which fails only a testing run that draws too little power.
  [[nodiscard]] bool Agree() const { return Delta() > -5; }
};

// `folder` has `ranging` beside `run_1` or `testing`, each with spl.txt and mlperf_log_detail.txt.
Result<PowerRuns> ReadPowerRuns(const std::filesystem::path& folder);

}  // namespace spillway::profiler
