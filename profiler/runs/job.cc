// The profiler as the operator runs it: one variant on one pool or endpoint, in a Job.

#include <spdlog/spdlog.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "lib/api/profiling_report.h"
#include "lib/workload/samples.h"
#include "profiler/bench/http_bench.h"
#include "profiler/bench/pod_host.h"
#include "profiler/journal.h"
#include "profiler/runs/runs.h"
#include "profiler/sweep_report.h"
#include "profiler/tokens/token_report.h"

namespace spillway {
namespace {

namespace fs = std::filesystem;
using profiler::Setup;
using profiler::Sweep;

// After this fraction of the time no further setup is begun, so that the best so far can still be tested.
constexpr double kRangingPart = 0.6;
// The cold start assumed for a function if none could be measured. It errs toward keeping instances warm.
constexpr Seconds kAssumedColdStart = 5s;

TimePoint Now() { return std::chrono::system_clock::now(); }

// Reads a file of samples, or all the files of a folder. Names that start with a dot are Kubernetes' own.
Result<std::vector<std::string>> ReadMountedSamples(const fs::path& path) {
  if (!fs::is_directory(path)) return ReadSamples(path);
  std::set<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(path)) {
    if (entry.is_regular_file() && !entry.path().filename().string().starts_with('.'))
      files.insert(entry.path());
  }
  if (files.empty()) return Fail("spec.profiling.samples has no files");
  std::vector<std::string> samples;
  size_t bytes = 0;
  for (const fs::path& file : files) {
    bytes += fs::file_size(file);
    if (bytes > kMaxSampleMebibytes << 20)
      return Fail("spec.profiling.samples has over {} MiB", kMaxSampleMebibytes);
    Result<std::vector<std::string>> more = ReadSamples(file);
    if (!more.ok()) return more.error();
    std::ranges::move(*more, std::back_inserter(samples));
  }
  return samples;
}

class ProfilingJob {
 public:
  ProfilingJob(JobOptions options, Plan candidates, kube::Config config)
      : options_(std::move(options)), candidates_(std::move(candidates)), client_(std::move(config)) {}

  // Returns when the operator, having read the findings, deletes the Job.
  Result<> Run() {
    const auto server = kube::HttpServer::Start(options_.address, kAdminPort,
                                                {{kProfilingPath, [this](const auto&) {
                                                    const std::scoped_lock lock(mutex_);
                                                    return kube::HttpReply{.body = Dump(report_)};
                                                  }}});
    if (!server.ok()) return server.error();
    loop_.OnTermination([this] {
      terminated_ = true;
      if (bench_) bench_->Abort(Fail("stopped"));
      loop_.Stop();
    });

    net::Timer deadline(loop_, [this] {
      if (bench_) {
        bench_->Abort(
            Fail("the time is spent; raise spec.profiling.budget.time, or see why no replica is Ready"));
      }
    });
    deadline.FireAt(options_.deadline);
    const Result<std::vector<Shape>> shapes = options_.counts_tokens ? ProfileTokens() : Profile();
    if (terminated_) return Fail("stopped before the end");
    Tell([&](ProfilingReport& report) {
      report.finished = true;
      report.candidate.clear();
      report.message = shapes.ok() ? summary_ : shapes.error().message + '.';
      if (shapes.ok()) report.shapes = ToJson(ModelProfile{.shapes = *shapes})["spec"]["shapes"];
      spdlog::info("{}", report.message);
    });
    while (!terminated_) loop_.Run();
    return {};
  }

 private:
  void Tell(const std::function<void(ProfilingReport&)>& change) {
    const std::scoped_lock lock(mutex_);
    change(report_);
  }

  [[nodiscard]] const PlannedEndpoint* endpoint() const {
    return candidates_.endpoints.empty() ? nullptr : &candidates_.endpoints.front();
  }

  [[nodiscard]] std::vector<Setup> Grid() const {
    if (const PlannedEndpoint* planned = endpoint()) {
      return {{.endpoint = planned->name.substr(planned->name.find('/') + 1),
               .concurrency = planned->concurrency}};
    }
    std::vector<Setup> grid(candidates_.groups.size());
    std::ranges::transform(candidates_.groups, grid.begin(), [](const Group& group) {
      return Setup{.resources = group.resources, .concurrency = group.concurrency};
    });
    return grid;
  }

  [[nodiscard]] profiler::SweepSettings Settings(const profiler::Batches& batches) const {
    profiler::SweepSettings settings = options_.sweep;
    settings.sizes =
        profiler::SizesInRequests(batches.CanMerge() ? settings.sizes : std::vector<int>(), batches.rows());
    if (const PlannedEndpoint* planned = endpoint()) settings.objective -= planned->network_delay;
    settings.cost = [this](const Setup& setup, int size, Seconds time) {
      if (const PlannedEndpoint* planned = endpoint()) return planned->tariff.Price(time, 0) / size;
      const double share = std::ranges::find(candidates_.groups, setup.resources, &Group::resources)->share;
      return share * time.count() / (size * setup.concurrency);
    };
    if (Grid().size() == 1) settings.coverage = profiler::Coverage::kInTime;
    return settings;
  }

  std::unique_ptr<profiler::Host> MakeHost() {
    if (const PlannedEndpoint* planned = endpoint()) {
      return profiler::HostAt({.provider = planned->provider, .url = planned->url, .auth = planned->auth});
    }
    return MakePodHost(client_, options_.ns, options_.group, candidates_.groups, options_.wait_for_room,
                       [this](const std::string& candidate, const std::string& trial) {
                         Tell([&](ProfilingReport& report) {
                           report.candidate = candidate;
                           report.trial = trial;
                         });
                       });
  }

  void Charge(Seconds time, size_t bytes, const TokenCounts& tokens = {}) {
    const PlannedEndpoint* planned = endpoint();
    if (planned == nullptr) return;
    Tell([&](ProfilingReport& report) {
      report.calls_cost += planned->tariff.Price(time, static_cast<double>(bytes)) +
                           planned->api.value_or(ApiTerms()).prices.Of(tokens);
      if (report.calls_cost >= options_.max_cost)
        bench_->Abort(Fail("the money is spent; raise spec.profiling.budget.cost"));
    });
  }

  // Every setup that works is kept, since which is cheapest depends on the traffic.
  Result<std::vector<Shape>> ProfileTokens() {
    const std::vector<Setup> grid = Grid();
    size_t done = 0;
    const protocols::Protocol& protocol = protocols::LanguageModels();
    profiler::TokenBenchSettings settings{
        .path = protocol.InferencePath(""),
        .model = ServerModel(),
        .api = endpoint() != nullptr ? endpoint()->api : std::nullopt,
        .on_answer = [this](const TokenCounts& tokens) { Charge(0s, 0, tokens); }};
    settings.on_progress = [&](double part, std::string_view doing) {
      Tell([&](ProfilingReport& report) {
        report.progress = (static_cast<double>(done) + part) / static_cast<double>(grid.size());
        report.message = std::format("Measuring {}: {}.", grid[done].Name(), doing);
      });
    };
    const auto bench = std::make_shared<profiler::TokenBench>(loop_, MakeHost(), BenchSettingsFor(protocol),
                                                              std::move(settings));
    bench_ = bench;

    profiler::TokenReport report;
    for (; done < grid.size(); ++done) {
      profiler::Attempt<profiler::TokenFindings> attempt = bench->Measure(grid[done]);
      if (!attempt.ok() && done == 0) return attempt.error();
      if (!attempt.ok()) break;
      report.Add(grid[done], *std::move(attempt));
    }
    spdlog::info("findings:\n{}", report.ToTable().Text());
    summary_ = std::format("Measured {} of {} setups. {}", done, grid.size(), report.Summary());
    return report.Shapes();
  }

  [[nodiscard]] const std::string& ServerModel() const {
    return endpoint() != nullptr ? endpoint()->model_name : candidates_.groups.front().model_name;
  }

  [[nodiscard]] bool SpeaksOnlyGrpc() const {
    return (endpoint() != nullptr ? WiresAt(endpoint()->url) : candidates_.groups.front().wires()) ==
           Wires::kGrpc;
  }

  [[nodiscard]] profiler::BenchSettings BenchSettingsFor(const protocols::Protocol& protocol) {
    return {.headers = {{"Content-Type", "application/json"}},
            .ready_path = protocol.ReadyPath(ServerModel()),
            .grpc_model = SpeaksOnlyGrpc() ? std::optional(ServerModel()) : std::nullopt,
            .ready_timeout = Seconds(kUnlimited),
            .network_delay = endpoint() != nullptr ? endpoint()->network_delay : 0s,
            .on_call = [this](Seconds time, size_t bytes) { Charge(time, bytes); }};
  }

  Result<std::vector<Shape>> Profile() {
    Result<std::vector<std::string>> samples = ReadMountedSamples(options_.samples);
    if (!samples.ok()) return samples.error();
    const protocols::Protocol& protocol = protocols::ProtocolNamed(options_.protocol);
    Result<profiler::Batches> batches =
        profiler::Batches::Make(*std::move(samples), {.protocol = &protocol,
                                                      .path = protocol.InferencePath(options_.model),
                                                      .client_model = options_.model,
                                                      .server_model = ServerModel(),
                                                      .over_grpc = SpeaksOnlyGrpc()});
    if (!batches.ok()) return batches.error();

    const profiler::SweepSettings settings = Settings(*batches);
    const profiler::Journal journal{.path = options_.journal, .identity = options_.group};
    Result<std::vector<profiler::GridPoint>> points = journal.Resume(Grid(), settings.sizes);
    if (!points.ok()) return points.error();
    const auto bench = std::make_shared<profiler::HttpBench>(loop_, MakeHost(), *std::move(batches),
                                                             BenchSettingsFor(protocol));
    bench_ = bench;

    const Result<Seconds> cold_start = endpoint() != nullptr ? bench->ColdStart(Grid().front()) : Seconds();
    Sweep sweep(settings, *std::move(points));
    const Result<> swept = Search(sweep, *bench, journal);
    const Result<Shape> shape = Conclude(sweep, swept, cold_start);
    return shape.ok() ? Result(std::vector{*shape}) : shape.error();
  }

  Result<> Search(Sweep& sweep, profiler::Bench& bench, const profiler::Journal& journal) {
    const TimePoint last_start = Now() + kRangingPart * (options_.deadline - Now());
    while (const std::optional<profiler::Step> step = sweep.Next()) {
      if (Now() > last_start && sweep.Baseline() && sweep.SkipUnvisited()) continue;
      Tell([&](ProfilingReport& report) {
        report.progress = sweep.Progress();
        report.message = std::format("Measuring {}.", sweep.points()[step->place.point].setup.Name());
      });
      if (const Result<> taken = sweep.Take(*step, bench); !taken.ok()) return taken;
      if (const Result<> saved = journal.Save(sweep); !saved.ok()) return saved;
    }
    return {};
  }

  // A sweep that was cut short still gives the best that it has tested.
  Result<Shape> Conclude(const Sweep& sweep, const Result<>& swept, const Result<Seconds>& cold_start) {
    const SweepReport report(sweep, {});
    spdlog::info("findings:\n{}", report.Text());
    Result<Shape> shape = sweep.BestShape();
    if (!shape.ok()) return swept.ok() ? shape.error() : swept.error();
    summary_ = report.Summary();
    if (sweep.points().size() < Grid().size())
      summary_ += std::format(" There was time for {} of {} setups.", sweep.points().size(), Grid().size());
    if (!swept.ok()) summary_ += std::format(" It stopped early: {}.", swept.error().message);
    if (endpoint() == nullptr) return shape;
    shape->startup = cold_start.ok() ? *cold_start : kAssumedColdStart;
    if (!cold_start.ok()) {
      summary_ +=
          std::format(" No cold start was seen, so {} is assumed.", FormatDuration(kAssumedColdStart));
    }
    return shape;
  }

  JobOptions options_;
  Plan candidates_;
  kube::Client client_;
  net::EventLoop loop_;
  std::mutex mutex_;
  ProfilingReport report_;
  std::shared_ptr<profiler::ServerBench> bench_;
  std::string summary_;
  bool terminated_ = false;
};

}  // namespace

Result<> RunProfilingJob(const JobOptions& options) {
  Result<Plan> candidates = ParsePlan(Json::parse(options.candidates, nullptr, /*allow_exceptions=*/false));
  if (!candidates.ok()) return candidates.error();
  if (candidates->groups.empty() && candidates->endpoints.empty()) return Fail("--candidates has none");
  Result<kube::Config> config = kube::LoadConfig();
  if (!config.ok()) return config.error();
  return ProfilingJob(options, *std::move(candidates), *std::move(config)).Run();
}

}  // namespace spillway
