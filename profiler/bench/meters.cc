#include "profiler/bench/meters.h"

#include <algorithm>
#include <array>
#include <condition_variable>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>

#include "lib/net/http_client.h"
#include "lib/text/text_file.h"
#include "profiler/bench/process.h"
#include "profiler/imports/mlperf_power.h"

namespace spillway::profiler {
namespace {

namespace fs = std::filesystem;

constexpr Seconds kSamplePeriod = 500ms;
constexpr Seconds kReadTimeout = 10s;
constexpr double kBytesPerMiB = 1 << 20;

std::optional<double> Times(std::optional<double> value, double factor) {
  return value ? std::optional(*value * factor) : std::nullopt;
}

std::string FirstLine(const fs::path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

Error NotOneGpu(size_t count, const std::string& gpu) {
  if (count == 0) return Fail("it shows no GPU{}", gpu.empty() ? "" : " " + Quoted(gpu));
  return Fail("it shows {} GPUs; name the server's with --gpu", count);
}

// Reads the processors' RAPL energy counters. A package's counter includes its cores, but not its memory.
class Rapl : public Meter {
 public:
  explicit Rapl(fs::path folder) : folder_(std::move(folder)) {}

  Result<MeterSample> Read() override {
    std::error_code absent;
    for (const fs::directory_entry& zone : fs::directory_iterator(folder_, absent)) {
      const std::string name = FirstLine(zone.path() / "name");
      const bool counted = name.starts_with("package") || name == "dram";
      if (!counted || !zone.path().filename().string().starts_with("intel-rapl:")) continue;
      const std::optional<double> now = ToNumber(FirstLine(zone.path() / "energy_uj"));
      if (!now)
        return Fail("{} cannot be read; most systems allow only root", (zone.path() / "energy_uj").string());
      double& last = last_.try_emplace(zone.path(), *now).first->second;
      if (*now < last) last -= ToNumber(FirstLine(zone.path() / "max_energy_range_uj")).value_or(last);
      joules_ += (*now - last) / 1e6;
      last = *now;
    }
    if (last_.empty()) return Fail("{} has no RAPL counters", folder_.string());
    return MeterSample{.joules = joules_};
  }

  [[nodiscard]] Seconds ShortestRun() const override { return 2s; }

 private:
  fs::path folder_;
  std::map<fs::path, double> last_;
  double joules_ = 0;
};

class NvidiaSmi : public Meter {
 public:
  explicit NvidiaSmi(std::string gpu) : gpu_(std::move(gpu)) {}

  Result<MeterSample> Read() override {
    Command command{.arguments = {"nvidia-smi", "--query-gpu=power.draw,utilization.gpu,memory.used",
                                  "--format=csv,noheader,nounits"}};
    if (!gpu_.empty()) command.arguments.push_back("--id=" + gpu_);
    const auto process = Process::Start(command);
    if (!process.ok()) return process.error();
    const std::optional<int> status = (*process)->Wait(kReadTimeout);
    const std::string output = (*process)->Output();
    if (status != 0) return Fail("it is not installed, or failed: {}", Quoted(LastLine(output)));
    const std::vector<std::string_view> lines = SplitAt(Trim(output), '\n');
    const std::vector<std::string_view> fields = SplitAt(lines.front(), ',');
    if (lines.size() > 1 || fields.size() != 3) return NotOneGpu(fields.size() == 3 ? lines.size() : 0, gpu_);
    return MeterSample{.watts = ToNumber(fields[0]),
                       .gpu = Times(ToNumber(fields[1]), 0.01),
                       .gpu_memory_bytes = Times(ToNumber(fields[2]), kBytesPerMiB)};
  }

  [[nodiscard]] Seconds ShortestRun() const override { return 4s; }

 private:
  std::string gpu_;
};

class DcgmExporter : public Meter {
 public:
  DcgmExporter(Url url, std::string gpu) : url_(std::move(url)), gpu_(std::move(gpu)) {
    if (url_.path.ends_with(kPath)) url_.path.resize(url_.path.size() - kPath.size());
  }

  Result<MeterSample> Read() override {
    const Result<std::string> page = Fetch();
    if (!page.ok()) return page.error();
    std::map<std::string_view, std::vector<double>> metrics;
    for (const std::string_view line : SplitAt(*page, '\n')) {
      const size_t close = line.rfind('}');
      if (!line.starts_with("DCGM_") || close == std::string_view::npos || !IsOurs(line)) continue;
      const std::optional<double> value = ToNumber(SplitAt(Trim(line.substr(close + 1)), ' ').front());
      if (value) metrics[line.substr(0, line.find('{'))].push_back(*value);
    }
    const size_t gpus = metrics["DCGM_FI_DEV_POWER_USAGE"].size();
    if (gpus != 1) return NotOneGpu(gpus, gpu_);
    const auto value = [&](std::string_view name, double factor) {
      return metrics[name].empty() ? std::nullopt : std::optional(metrics[name].front() * factor);
    };
    return MeterSample{.joules = value("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", 1e-3),
                       .watts = value("DCGM_FI_DEV_POWER_USAGE", 1),
                       .gpu = value("DCGM_FI_DEV_GPU_UTIL", 0.01),
                       .gpu_memory_bytes = value("DCGM_FI_DEV_FB_USED", kBytesPerMiB)};
  }

  // The exporter refreshes every 30 s by default, and it takes two refreshes to give a rate.
  [[nodiscard]] Seconds ShortestRun() const override { return 65s; }

 private:
  static constexpr std::string_view kPath = "/metrics";

  [[nodiscard]] bool IsOurs(std::string_view line) const {
    const auto has = [&](std::string_view label) {
      return line.find(std::format("{}=\"{}\"", label, gpu_)) != std::string_view::npos;
    };
    return gpu_.empty() || has("gpu") || has("UUID");
  }

  [[nodiscard]] Result<std::string> Fetch() const {
    net::EventLoop loop;
    Result<net::Response> response;
    net::HttpClient client(loop, url_);
    client.Send({.method = "GET", .target = std::string(kPath)}, kReadTimeout,
                [&](Result<net::Response> result) {
                  response = std::move(result);
                  loop.Stop();
                });
    loop.Run();
    if (!response.ok()) return response.error();
    if (response->status != 200) return Fail("it answered with status {}", response->status);
    return response->body;
  }

  Url url_;
  std::string gpu_;
};

// The log that MLPerf's power server appends to. Only new lines count, so its clock need not agree with ours.
class SplLog : public Meter {
 public:
  explicit SplLog(fs::path path) : path_(std::move(path)) {}

  Result<MeterSample> Read() override {
    std::ifstream file(path_, std::ios::binary);
    if (!file) return Fail("it cannot be opened");
    file.seekg(read_);
    MeterSample sample;
    // A last line that has no newline is still being written, so it is left for the next read.
    for (std::array<char, 4096> line{}; file.getline(line.data(), line.size()) && !file.eof();
         read_ = file.tellg()) {
      if (const std::optional<PowerSample> power = ParsePowerLine(line.data())) sample.watts = power->watts;
    }
    if (!file.eof()) return Fail("it is not a power log of short lines");
    return sample;
  }

  [[nodiscard]] Seconds ShortestRun() const override { return 5s; }

 private:
  fs::path path_;
  std::streampos read_;
};

Result<std::unique_ptr<Meter>> MakeMeter(std::string_view spec, const std::string& gpu) {
  const std::string_view kind = spec.substr(0, spec.find(':'));
  const std::string_view where = spec.substr(std::min(spec.size(), kind.size() + 1));
  if (kind == "rapl") return {std::make_unique<Rapl>(where.empty() ? "/sys/class/powercap" : where)};
  if (spec == "nvidia-smi") return {std::make_unique<NvidiaSmi>(gpu)};
  if (kind == "spl") return {std::make_unique<SplLog>(where)};
  if (kind != "dcgm") return Fail("it is not one of rapl, nvidia-smi, dcgm:URL and spl:FILE");
  const Result<Url> url = ParseUrl(where);
  if (!url.ok()) return url.error();
  return {std::make_unique<DcgmExporter>(*url, gpu)};
}

std::optional<double> Mean(const std::vector<MeterSample>& samples,
                           std::optional<double> MeterSample::* field) {
  double total = 0;
  int count = 0;
  for (const MeterSample& sample : samples) {
    total += (sample.*field).value_or(0);
    count += (sample.*field).has_value() ? 1 : 0;
  }
  return count > 0 ? std::optional(total / count) : std::nullopt;
}

}  // namespace

Result<std::unique_ptr<Meter>> OpenMeter(std::string_view spec, const std::string& gpu) {
  Result<std::unique_ptr<Meter>> meter = MakeMeter(spec, gpu);
  const Result<MeterSample> sample = meter.ok() ? (*meter)->Read() : meter.error();
  if (!sample.ok()) return Fail("meter {}: {}", spec, sample.error().message);
  return meter;
}

Usage UsageFrom(const std::vector<MeterSample>& samples) {
  // A meter that refreshes slowly repeats itself, and a repeat of the first sample is from before the run.
  const auto same = [](const MeterSample& a, const MeterSample& b) {
    return a.joules == b.joules && a.watts == b.watts && a.gpu == b.gpu;
  };
  std::vector<MeterSample> fresh;
  std::ranges::unique_copy(samples, std::back_inserter(fresh), same);
  if (fresh.size() < 2) return {};
  fresh.erase(fresh.begin());

  Usage usage{.gpu = Mean(fresh, &MeterSample::gpu), .watts = Mean(fresh, &MeterSample::watts)};
  usage.peak_gpu_memory_bytes = std::ranges::max(fresh, {}, &MeterSample::gpu_memory_bytes).gpu_memory_bytes;
  const MeterSample& first = fresh.front();
  const MeterSample& last = fresh.back();
  if (first.joules && last.joules && *last.joules > *first.joules) {
    usage.watts = (*last.joules - *first.joules) / (last.time - first.time).count();
  }
  return usage;
}

MeteredRun::MeteredRun(const std::vector<std::unique_ptr<Meter>>& meters) : samples_(meters.size()) {
  if (meters.empty()) return;
  reader_ = std::jthread([this, &meters](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    for (std::condition_variable_any sleep; !stop.stop_requested();
         sleep.wait_for(lock, stop, kSamplePeriod, [] { return false; })) {
      for (size_t i = 0; i < meters.size(); ++i) {
        Result<MeterSample> sample = meters[i]->Read();
        if (!sample.ok()) continue;
        sample->time = std::chrono::steady_clock::now().time_since_epoch();
        samples_[i].push_back(*sample);
      }
    }
  });
}

Usage MeteredRun::Finish() {
  reader_ = {};
  Usage total;
  if (!samples_.empty()) total.watts = 0;
  for (const std::vector<MeterSample>& samples : samples_) {
    const Usage usage = UsageFrom(samples);
    total.watts = total.watts && usage.watts ? std::optional(*total.watts + *usage.watts) : std::nullopt;
    total.gpu = std::max(total.gpu, usage.gpu);
    total.peak_gpu_memory_bytes = std::max(total.peak_gpu_memory_bytes, usage.peak_gpu_memory_bytes);
  }
  return total;
}

}  // namespace spillway::profiler
