#pragma once

#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "profiler/reading.h"

namespace spillway::profiler {

// What a meter showed at one moment.
struct MeterSample {
  Seconds time{};
  std::optional<double> joules;  // A running total.
  std::optional<double> watts;
  std::optional<double> gpu;
  std::optional<double> gpu_memory_bytes;
};

// A source of power or GPU readings.
class Meter {
 public:
  virtual ~Meter() = default;

  // Reads the meter, and may block. The caller sets the sample's `time`.
  virtual Result<MeterSample> Read() = 0;
  // The shortest run that gives a figure.
  [[nodiscard]] virtual Seconds ShortestRun() const = 0;
};

// `spec` is "rapl", "rapl:FOLDER", "nvidia-smi", "dcgm:URL" or "spl:FILE". `gpu` is an index or a UUID, and
// is needed only where there are several. Fails unless the meter can be read now.
Result<std::unique_ptr<Meter>> OpenMeter(std::string_view spec, const std::string& gpu);

// The usage during a run, from one meter's samples. The first sample stands for the time before the run, so a
// meter whose values have not changed since then gives no figure.
Usage UsageFrom(const std::vector<MeterSample>& samples);

// Reads meters on a thread of its own, from its construction until Finish.
class MeteredRun {
 public:
  explicit MeteredRun(const std::vector<std::unique_ptr<Meter>>& meters);

  // Stops reading and returns the usage. `watts` is the sum over all meters, and absent unless each gave one.
  Usage Finish();

 private:
  std::vector<std::vector<MeterSample>> samples_;
  std::jthread reader_;
};

}  // namespace spillway::profiler
