#include <algorithm>
#include <iostream>
#include <map>

#include "lib/report/table.h"
#include "profiler/imports/mlperf_power.h"
#include "profiler/runs/tokens.h"

namespace spillway {
namespace {

using CurvesByConcurrency = std::map<int, LatencyCurve>;

Result<CurvesByConcurrency> ReadCurves(const ImportRequest& request) {
  if (request.batch_sizes.size() > 1 && request.batch_sizes.size() != request.files.size()) {
    return Fail("there are {} files but {} sizes in --batch-size", request.files.size(),
                request.batch_sizes.size());
  }
  std::map<std::pair<int, int>, profiler::Measurement> slowest;  // By concurrency and size.
  int repeats = 0;
  for (size_t i = 0; i < request.files.size(); ++i) {
    profiler::ImportOptions options = request.options;
    if (!request.batch_sizes.empty())
      options.batch_size = request.batch_sizes[i % request.batch_sizes.size()];
    const auto measurements = profiler::ImportMeasurements(request.files[i], options);
    if (!measurements.ok()) return measurements.error();
    for (const profiler::Measurement& each : *measurements) {
      const auto [place, is_new] = slowest.try_emplace({each.concurrency, each.batch.size}, each);
      profiler::Measurement& kept = place->second;
      if (kept.subject != each.subject) {
        return Fail(R"({}: batch size {} at concurrency {} is measured twice, as "{}" and as "{}"; keep one)",
                    request.files[i], each.batch.size, each.concurrency, kept.subject, each.subject);
      }
      kept.batch.p50 = std::max(kept.batch.p50, each.batch.p50);
      kept.batch.p99 = std::max(kept.batch.p99, each.batch.p99);
      if (!is_new) ++repeats;
    }
  }
  if (repeats > 0) {
    std::cerr << std::format(
        "Runs that repeat a batch size and concurrency: {}. The slowest times are kept.\n", repeats);
  }
  CurvesByConcurrency curves;
  for (const auto& [key, each] : slowest) curves[each.concurrency].push_back(each.batch);
  return curves;
}

std::vector<Seconds> Prefixes(Seconds duration) {
  std::vector<Seconds> prefixes = {10s, 30s, 1min, 2min, 3min, 5min, 10min, 20min, 30min};
  std::erase_if(prefixes, [&](Seconds prefix) { return prefix + 1s >= duration; });
  prefixes.push_back(duration);
  return prefixes;
}

}  // namespace

Result<> ImportProfile(const ImportRequest& request) {
  const Result<Subject> subject = Subject::Find(request.subject);
  const bool counts_tokens = subject.ok() ? subject->options.counts_tokens : request.subject.counts_tokens;
  const Result<CurvesByConcurrency> curves = counts_tokens ? CurvesByConcurrency() : ReadCurves(request);
  if (!curves.ok()) return curves.error();
  if (!subject.ok()) return subject.error();
  if (const Result<> writable = subject->CheckOutput(); !writable.ok()) return writable;
  const Result<std::vector<profiler::Setup>> grid = subject->Grid({});
  if (!grid.ok()) return grid.error();
  if (grid->size() > 1)
    return Fail("a file was measured on one set of --resources and one value of each --parameter");
  const Result<Seconds> startup = subject->Startup();
  if (!startup.ok()) return startup.error();

  const profiler::Setup& setup = grid->front();
  if (counts_tokens) return ImportTokens(request, *subject, setup, *startup);
  std::vector<Shape> shapes;
  Table table({"jobs", "batch", "p50", "p99"});
  for (const auto& [concurrency, curve] : *curves) {
    shapes.push_back({.resources = setup.resources,
                      .endpoint = setup.endpoint,
                      .concurrency = concurrency,
                      .startup = *startup,
                      .parameters = setup.parameters,
                      .batches = curve});
    for (const BatchLatency& batch : curve) {
      table.Add({std::to_string(concurrency), std::to_string(batch.size), ShowDuration(batch.p50),
                 ShowDuration(batch.p99)});
    }
  }
  if (const Result<> saved = subject->Save(shapes); !saved.ok()) return saved;
  if (request.subject.output != "-")
    std::cout << table.Text() << "\nWrote " << request.subject.output << ".\n";
  return {};
}

Result<> ShowRanging(const std::string& folder, bool json) {
  const Result<profiler::PowerRuns> runs = profiler::ReadPowerRuns(folder);
  if (!runs.ok()) return runs.error();
  const double ranging = runs->ranging.MeanWatts();
  const double testing = runs->testing.MeanWatts();

  Table table({"ranging's first", "mean", "off by"});
  Json prefixes = Json::array();
  for (const Seconds prefix : Prefixes(runs->ranging.duration)) {
    const std::optional<double> watts = runs->ranging.MeanWattsOver(prefix);
    if (!watts) continue;
    const double error = 100 * ((*watts / ranging) - 1);
    table.Add({ShowDuration(prefix), std::format("{:.1f} W", *watts), std::format("{:+.1f}%", error)});
    prefixes.push_back({{"seconds", prefix.count()}, {"watts", *watts}, {"errorPercent", error}});
  }
  if (json) {
    std::cout << Json{{"rangingWatts", ranging},
                      {"testingWatts", testing},
                      {"deltaPercent", runs->Delta()},
                      {"agrees", runs->Agree()},
                      {"prefixes", prefixes}}
              << '\n';
  } else {
    std::cout
        << table.Text()
        << std::format(
               "\nTesting drew {:.1f} W, {:+.2f}% against ranging's {:.1f} W: they {} by MLPerf's rule.\n",
               testing, runs->Delta(), ranging, runs->Agree() ? "agree" : "do not agree");
  }
  if (runs->Agree()) return {};
  return Fail("testing is {:.2f}% below ranging, and MLPerf allows less than 5%", -runs->Delta());
}

}  // namespace spillway
