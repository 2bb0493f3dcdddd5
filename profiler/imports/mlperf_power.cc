#include "profiler/imports/mlperf_power.h"

#include <cmath>

#include "lib/api/json.h"
#include "lib/text/dates.h"
#include "lib/text/text_file.h"

namespace spillway::profiler {
namespace {

namespace fs = std::filesystem;

constexpr double kMaxWatts = 1e7;

struct Window {
  Seconds begin{};
  Seconds end{};
};

Result<Window> ReadWindow(const fs::path& path) {
  Result<TextFile> file = TextFile::Open(path);
  if (!file.ok()) return file.error();
  std::optional<Seconds> begin;
  std::optional<Seconds> end;
  while (const std::optional<Line> line = file->Next()) {
    const size_t brace = line->text.find('{');
    if (brace == std::string::npos || line->text.find("\"power_") == std::string::npos) continue;
    const Json entry = Json::parse(line->text.substr(brace), nullptr, /*allow_exceptions=*/false);
    const std::string key = TextAt(entry, "/key");
    if (key != "power_begin" && key != "power_end") continue;
    const auto time = ParseDate(TextAt(entry, "/value"), DateOrder::kMonthFirst);
    if (!time) return file->Fault(line->number, key + " is not a time such as 02-28-2023 08:47:43.013");
    (key == "power_begin" ? begin : end) = *time;
  }
  if (!file->status().ok()) return file->status().error();
  if (!begin || !end) return file->Fault(begin ? "has no power_end" : "has no power_begin");
  return Window{.begin = *begin, .end = *end};
}

Result<PowerRun> ReadPowerRun(const fs::path& folder) {
  const Result<Window> window = ReadWindow(folder / "mlperf_log_detail.txt");
  if (!window.ok()) return window.error();
  Result<TextFile> file = TextFile::Open(folder / "spl.txt", {.file_mebibytes = 64});
  if (!file.ok()) return file.error();
  PowerRun run{.duration = window->end - window->begin};
  while (const std::optional<Line> line = file->Next()) {
    const std::optional<PowerSample> sample = ParsePowerLine(line->text);
    if (!sample || sample->time <= window->begin || sample->time >= window->end) continue;
    if (sample->watts > kMaxWatts) return file->Fault(line->number, "reads over ten megawatts");
    run.samples.push_back({.time = sample->time - window->begin, .watts = sample->watts});
  }
  if (!file->status().ok()) return file->status().error();
  if (run.samples.empty()) {
    return file->Fault(
        "has no power reading between power_begin and power_end; were both logs in one time zone?");
  }
  return run;
}

}  // namespace

std::optional<PowerSample> ParsePowerLine(std::string_view line) {
  const std::vector<std::string_view> fields = SplitAt(line, ',');
  if (fields.size() < 4 || fields[0] != "Time") return std::nullopt;
  const auto time = ParseDate(fields[1], DateOrder::kMonthFirst);
  const std::optional<double> watts = ToNumber(fields[3]);
  if (!time || !watts || *watts <= 0) return std::nullopt;
  return PowerSample{.time = *time, .watts = *watts};
}

std::optional<double> PowerRun::MeanWattsOver(Seconds prefix) const {
  double total = 0;
  int count = 0;
  for (const PowerSample& sample : samples) {
    if (sample.time > prefix) continue;
    total += sample.watts;
    ++count;
  }
  return count > 0 ? std::optional(total / count) : std::nullopt;
}

double PowerRuns::Delta() const {
  return std::round(((testing.MeanWatts() / ranging.MeanWatts()) - 1) * 1e4) / 100;
}

Result<PowerRuns> ReadPowerRuns(const fs::path& folder) {
  const fs::path testing_folder = folder / (fs::exists(folder / "run_1") ? "run_1" : "testing");
  if (!fs::is_directory(folder / "ranging") || !fs::is_directory(testing_folder)) {
    return Fail("{}: is not an MLPerf power folder, which has ranging/ beside run_1/ or testing/",
                folder.string());
  }
  Result<PowerRun> ranging = ReadPowerRun(folder / "ranging");
  if (!ranging.ok()) return ranging.error();
  Result<PowerRun> testing = ReadPowerRun(testing_folder);
  if (!testing.ok()) return testing.error();
  return PowerRuns{.ranging = *std::move(ranging), .testing = *std::move(testing)};
}

}  // namespace spillway::profiler
