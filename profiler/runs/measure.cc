#include <algorithm>
#include <cmath>
#include <iostream>

#include "lib/report/progress.h"
#include "lib/text/json_file.h"
#include "lib/text/save_file.h"
#include "lib/text/text_file.h"
#include "lib/workload/samples.h"
#include "profiler/bench/http_bench.h"
#include "profiler/journal.h"
#include "profiler/profile_file.h"
#include "profiler/runs/tokens.h"
#include "profiler/sweep_report.h"

namespace spillway {
namespace {

namespace fs = std::filesystem;
using profiler::Journal;
using profiler::Setup;
using profiler::Sweep;

Result<> CheckGrid(const std::vector<Setup>& grid, const MeasureOptions& options) {
  if (options.command.empty()) {
    const auto same_server = [&](const Setup& setup) {
      return setup.resources == grid.front().resources && setup.parameters == grid.front().parameters;
    };
    if (std::ranges::all_of(grid, same_server)) return {};
    return Fail(
        "a running server has one set of resources and parameters; to try several, start it with --command");
  }
  for (const Setup& setup : grid) {
    if (!setup.endpoint.empty()) return Fail("an endpoint is called at its URL, and takes no --command");
    const double cores = Amount(setup.resources, "cpu");
    if (cores != std::floor(cores) || cores > profiler::AvailableCores()) {
      return Fail("a command can be held only to whole cores, {} at most here, and not to cpu={}",
                  profiler::AvailableCores(), FormatQuantity(cores));
    }
  }
  return {};
}

Result<> CheckOutputs(const Subject& subject, const MeasureOptions& options) {
  if (const Result<> writable = subject.CheckOutput(); !writable.ok()) return writable;
  if (options.subject.output == "-" && options.json)
    return Fail("--output - and -o json both write to standard output");
  if (!options.subject.output.empty() && options.command.empty() && subject.options.endpoint.empty()) {
    if (const Result<Seconds> startup = subject.Startup(); !startup.ok()) return startup.error();
  }
  std::vector<std::string> paths = options.reports;
  for (const std::string& path : paths) {
    if (!path.ends_with(".md") && !path.ends_with(".html"))
      return Fail("--report {} must end in .md or .html", path);
  }
  paths.insert(paths.end(), {options.journal, options.save_answers});
  for (const std::string& path : paths) {
    if (const Result<> writable = path.empty() ? Result<>() : CheckWritable(path); !writable.ok())
      return writable;
  }
  return {};
}

// Fills in which server to call, and how.
Result<> FillInServer(MeasureOptions& options, const Subject& subject) {
  ServerOptions& server = options.server;
  server.counts_tokens = subject.options.counts_tokens;
  if (server.samples.empty() && !server.counts_tokens)
    return Fail("give --samples FILE: real request bodies, one a line");
  // A call to an endpoint costs money, so only one that the user names is called.
  if (server.url.empty() && !options.subject.endpoint.empty() && subject.endpoint)
    server.url = subject.endpoint->url;
  if (server.url.empty() && options.command.empty())
    return Fail("give a running server's --url, or a --command that starts one");
  if (subject.endpoint && !subject.pool)
    return Fail("give CapacityPool {} with -f too, for its networkDelay", subject.options.pool);
  if (server.model.empty() && subject.endpoint) server.model = subject.endpoint->model_name;
  if (server.model.empty() && subject.variant) server.model = subject.variant->model_name;
  if (server.model.empty() && server.counts_tokens) return Fail("give the model's name with --model");
  if (server.protocol.empty() && subject.service) server.protocol = subject.service->protocol;
  return {};
}

// Fills in the defaults that depend on the manifests and on other options.
Result<> FillIn(MeasureOptions& options, const Subject& subject) {
  if (Result<> found = FillInServer(options, subject); !found.ok()) return found;
  const ServerOptions& server = options.server;
  if (!options.objective && subject.service) options.objective = subject.service->slo.Usable();
  if (!options.likeness) {
    options.likeness =
        server.protocol == "OpenAI" ? profiler::Answer::Likeness::kCosine : profiler::Answer::Likeness::kTop1;
  }
  const std::string& output = options.subject.output;
  const bool to_file =
      !output.empty() && output != "-" && (!fs::exists(output) || fs::is_regular_file(output));
  if (options.journal.empty() && to_file) options.journal = output + ".journal";
  if (options.journal.empty() && !options.command.empty()) options.journal = "spillway-profile.journal";
  return {};
}

Result<profiler::Scorer> MakeScorer(const MeasureOptions& options, size_t samples) {
  profiler::Scorer scorer{.likeness = options.likeness.value_or(profiler::Answer::Likeness::kTop1),
                          .command = options.score_command};
  if (options.labels.empty()) return scorer;
  Result<TextFile> file =
      TextFile::Open(options.labels, {.line_mebibytes = 64, .file_mebibytes = kMaxSampleMebibytes});
  if (!file.ok()) return file.error();
  constexpr size_t kMaxValuesInAnswer = 2'000'000;
  size_t lines = 0;
  while (std::optional<Line> line = file->Next()) {
    if (const Result<> checked = CheckJsonText(line->text, kMaxValuesInAnswer); !checked.ok())
      return file->Fault(line->number, checked.error().message);
    if (++lines <= samples) scorer.references.push_back(std::move(line->text));
  }
  if (!file->status().ok()) return file->status().error();
  if (lines == samples) return scorer;
  return file->Fault(std::format("has {} lines, but there are {} samples", lines, samples));
}

Result<std::vector<std::unique_ptr<profiler::Meter>>> OpenMeters(const MeasureOptions& options,
                                                                 const Setup& setup) {
  const auto at_the_wall = [](const std::string& spec) { return spec.starts_with("spl:"); };
  if (options.meters.size() > 1 && std::ranges::any_of(options.meters, at_the_wall)) {
    return Fail("an spl meter reads the whole machine, so adding another would count power twice");
  }
  // If no meter is named and the server runs on this machine, try the machine's own meter.
  std::vector<std::string> specs = options.meters;
  if (specs.empty() && !options.command.empty())
    specs.emplace_back(Amount(setup.resources, "nvidia.com/gpu") > 0 ? "nvidia-smi" : "rapl");
  std::vector<std::unique_ptr<profiler::Meter>> meters;
  for (const std::string& spec : specs) {
    auto meter = profiler::OpenMeter(spec, options.gpu);
    if (!meter.ok() && !options.meters.empty()) return meter.error();
    if (meter.ok()) meters.push_back(*std::move(meter));
  }
  return meters;
}

// An endpoint at its own URL is called as the gateway would call it.
net::Access AccessTo(const Url& url, const Subject& subject, const MeasureOptions& options) {
  if (subject.endpoint && subject.pool && options.server.url == subject.endpoint->url) {
    EndpointAuth auth = subject.endpoint->auth;
    // -H stands in for a Secret, which is mounted only in a cluster.
    if (auth.header && options.server.headers.Find(auth.header->name)) {
      auth.header.reset();
      auth.forward_credentials = true;
    }
    return {.provider = subject.pool->serverless.value().provider, .url = options.server.url, .auth = auth};
  }
  return {.url = std::format("{}://{}{}{}{}", url.Scheme(), url.Authority(), url.path,
                             url.query.empty() ? "" : "?", url.query)};
}

Seconds NetworkDelay(const Subject& subject) {
  return subject.pool && subject.pool->serverless ? subject.pool->serverless->network_delay : 0s;
}

Result<profiler::SweepSettings> MakeSweepSettings(const MeasureOptions& options, const Subject& subject,
                                                  const std::vector<Setup>& grid,
                                                  const profiler::Batches& batches) {
  const bool can_merge = batches.CanMerge();
  profiler::SweepSettings settings = options.sweep;
  std::vector<int>& sizes = settings.sizes;
  const bool listed = !sizes.empty();
  if (!can_merge && std::ranges::any_of(sizes, [&](int size) { return size > batches.rows(); })) {
    return Fail("the gateway could not merge requests like these samples, so the only batch size is {}",
                batches.rows());
  }
  if (!listed && can_merge) sizes = Profiling().batch_sizes;
  sizes = profiler::SizesInRequests(sizes, batches.rows());

  if (grid.size() == 1 || options.exhaustive) {
    settings.coverage = listed && grid.size() == 1 ? profiler::Coverage::kAll : profiler::Coverage::kInTime;
  }
  if (options.objective) settings.objective = *options.objective - NetworkDelay(subject);
  settings.scores = !options.labels.empty() || !options.score_command.empty() ||
                    grid.front().parameters != grid.back().parameters;
  if (settings.min_quality && !settings.scores)
    return Fail("--min-quality needs --labels, --score-command or a --parameter that varies");
  settings.cost = [&subject](const Setup& setup, int size, Seconds time) {
    return subject.Cost(setup, size, time);
  };
  return settings;
}

// The journal's identity, which changes with anything that would change a reading. It leaves out the
// objective, the margin and the least quality, so a sweep may be resumed with other values for those.
std::string SweepIdentity(const MeasureOptions& options, const profiler::SweepSettings& settings,
                          const Subject& subject, const std::vector<Setup>& grid,
                          const std::vector<std::string>& samples) {
  Json identity = {options.command,
                   options.server.url,
                   options.server.model,
                   options.server.path,
                   options.server.protocol,
                   options.tolerance,
                   options.labels,
                   options.score_command,
                   options.likeness,
                   options.meters,
                   settings.sizes,
                   samples,
                   NetworkDelay(subject).count()};
  for (const profiler::Effort& effort : {settings.ranging, settings.testing}) {
    identity.push_back({effort.warm_up_calls, effort.calls, effort.time.count()});
  }
  for (const Setup& setup : grid) identity.push_back(setup.Name());
  if (subject.variant)
    identity.push_back({subject.variant->name, subject.variant->revision, subject.variant->template_hash});
  return Fingerprint(identity);
}

std::string Describe(const Sweep& sweep, const profiler::Step& step) {
  const std::string setup = sweep.points()[step.place.point].setup.Name();
  if (step.phase == profiler::Phase::kScoring) return "scoring " + setup;
  return std::format("batch {} of {}", sweep.settings().sizes[step.place.trial], setup);
}

Result<> RunSweep(Sweep& sweep, profiler::HttpBench& bench, net::EventLoop& loop, const Journal& journal) {
  ProgressBar progress;
  while (const std::optional<profiler::Step> step = sweep.Next()) {
    const double done = sweep.Progress();
    const std::string doing = Describe(sweep, *step);
    net::Timer redraw(loop, [&] {
      progress.Show(done, doing);
      redraw.FireAfter(1s);
    });
    redraw.FireAfter(0s);
    if (Result<> taken = sweep.Take(*step, bench); !taken.ok()) {
      if (!journal.Exists()) return taken;
      return Fail("{}; the same command resumes from {}", taken.error().message, journal.path);
    }
    if (const Result<> saved = journal.Save(sweep); !saved.ok()) return saved;
  }
  return {};
}

std::string DescribeQuality(const MeasureOptions& options) {
  if (!options.score_command.empty()) return "the scoring command's number";
  return std::format("agreement with {}, in percent{}",
                     options.labels.empty() ? "the first setup that ran" : options.labels,
                     options.likeness == profiler::Answer::Likeness::kCosine ? " (cosine similarity)" : "");
}

Result<> Report(const Sweep& sweep, const Subject& subject, const MeasureOptions& options) {
  const std::string name = subject.variant ? std::format("{} {} on {}", subject.options.service,
                                                         subject.options.variant, subject.options.pool)
                                           : options.server.model;
  const SweepReport report(sweep, {.title = name.empty() ? "Profile" : "Profile of " + name,
                                   .has_prices = subject.HasPrices(),
                                   .quality = DescribeQuality(options)});
  (options.subject.output == "-" ? std::cerr : std::cout)
      << (options.json ? Dump(report.ToJson()) + '\n' : report.Text()) << std::flush;
  for (const std::string& path : options.reports) {
    if (const Result<> saved = SaveFile(path, path.ends_with(".md") ? report.Markdown() : report.Html());
        !saved.ok())
      return saved;
  }
  return {};
}

Result<> SaveProfile(Shape shape, const Subject& subject, const std::vector<Setup>& grid,
                     const MeasureOptions& options) {
  if (options.subject.output.empty()) return {};
  if (options.command.empty() || options.subject.startup) {
    const Result<Seconds> startup = subject.Startup();
    if (!startup.ok()) return startup.error();
    shape.startup = *startup;
  }
  if (const Result<> saved = subject.Save({std::move(shape)}, grid); !saved.ok()) return saved;
  if (!options.json && options.subject.output != "-")
    std::cout << "Wrote " << options.subject.output << ".\n";
  return {};
}

Result<> Conclude(const Sweep& sweep, profiler::HttpBench& bench, const Subject& subject,
                  const std::vector<Setup>& grid, const MeasureOptions& options, const Journal& journal) {
  if (const Result<> reported = Report(sweep, subject, options); !reported.ok()) return reported;
  const Result<Shape> shape = sweep.BestShape();
  if (!shape.ok()) {
    journal.Discard();
    return shape.error();
  }
  if (const Result<> saved = SaveProfile(*shape, subject, grid, options); !saved.ok()) return saved;
  journal.Discard();
  if (options.save_answers.empty()) return {};
  const Result<profiler::Scorer::Replies> replies = bench.Replies(profiler::SetupOf(*shape));
  return replies.ok() ? SaveFile(options.save_answers, profiler::ToLines(*replies)) : replies.error();
}

Result<profiler::BenchSettings> MakeBenchSettings(const MeasureOptions& options, const Subject& subject,
                                                  const Setup& first, const ServerOptions::Address& address,
                                                  size_t samples) {
  Result<profiler::Scorer> scorer = MakeScorer(options, samples);
  if (!scorer.ok()) return scorer.error();
  auto meters = OpenMeters(options, first);
  if (!meters.ok()) return meters.error();
  return profiler::BenchSettings{
      .headers = options.server.headers,
      .ready_path = address.protocol->ReadyPath(options.server.model),
      .grpc_model = address.url.grpc ? std::optional(options.server.model) : std::nullopt,
      .call_timeout = options.server.timeout,
      .ready_timeout = options.ready_timeout,
      .network_delay = NetworkDelay(subject),
      .tolerance = options.tolerance,
      .scorer = *std::move(scorer),
      .meters = *std::move(meters)};
}

// Samples are client requests, so they use the service's name for the model. The server's name may differ.
Result<profiler::Batches> MakeBatches(const MeasureOptions& options, const Subject& subject,
                                      const ServerOptions::Address& address,
                                      const std::vector<std::string>& samples) {
  const std::string& model = options.server.model;
  const bool usual_path = address.path == address.protocol->InferencePath(model);
  const std::string& client_model = subject.service && usual_path ? subject.service->model_name : model;
  Result<profiler::Batches> batches = profiler::Batches::Make(
      samples, {.protocol = address.protocol,
                .path = usual_path ? address.protocol->InferencePath(client_model) : address.path,
                .client_model = client_model,
                .server_model = model,
                .over_grpc = address.url.grpc});
  if (!batches.ok()) return Fail("{}: {}", options.server.samples, batches.error().message);
  return batches;
}

// A function's cold start can be seen only before anything else has called it.
Result<> LearnColdStart(Subject& subject, const Setup& setup, profiler::HttpBench& bench) {
  if (setup.endpoint.empty() || subject.options.output.empty() || subject.Startup().ok()) return {};
  const Result<Seconds> cold_start = bench.ColdStart(setup);
  if (!cold_start.ok()) return cold_start.error();
  subject.options.startup = *cold_start;
  std::cerr << "One cold start took " << FormatDuration(*cold_start) << ".\n";
  return {};
}

std::unique_ptr<profiler::Host> HostOf(const MeasureOptions& options, const Subject& subject, const Url& url,
                                       int largest_batch) {
  return options.command.empty() ? profiler::HostAt(AccessTo(url, subject, options))
                                 : profiler::MakeLocalHost(options.command, largest_batch);
}

Result<> Measure(const MeasureOptions& options, Subject& subject, const std::vector<Setup>& grid) {
  const Result<ServerOptions::Address> address = options.server.Resolve();
  if (!address.ok()) return address.error();
  if (options.server.counts_tokens)
    return MeasureTokens(options, subject, grid, HostOf(options, subject, address->url, 1), address->path);
  const Result<std::vector<std::string>> samples = ReadSamples(options.server.samples);
  if (!samples.ok()) return samples.error();
  Result<profiler::Batches> batches = MakeBatches(options, subject, *address, *samples);
  if (!batches.ok()) return batches.error();
  Result<profiler::BenchSettings> bench_settings =
      MakeBenchSettings(options, subject, grid.front(), *address, samples->size());
  if (!bench_settings.ok()) return bench_settings.error();
  Result<profiler::SweepSettings> settings = MakeSweepSettings(options, subject, grid, *batches);
  if (!settings.ok()) return settings.error();
  for (const auto& meter : bench_settings->meters)
    settings->testing.time = std::max(settings->testing.time, meter->ShortestRun());
  settings->testing.time = options.testing_time.value_or(settings->testing.time);

  const Journal journal{.path = options.journal,
                        .identity = SweepIdentity(options, *settings, subject, grid, *samples)};
  Result<std::vector<profiler::GridPoint>> points = journal.Resume(grid, settings->sizes);
  if (!points.ok()) return points.error();
  if (journal.Exists()) std::cerr << "Resuming from " << journal.path << ".\n";
  Sweep sweep(*settings, *std::move(points));

  net::EventLoop loop;
  profiler::HttpBench bench(loop, HostOf(options, subject, address->url, settings->sizes.back()),
                            *std::move(batches), *std::move(bench_settings));
  loop.OnTermination([&] { bench.Abort(Fail("interrupted")); });
  net::Timer budget(
      loop, [&] { bench.Abort(Fail("the --budget of {} is spent", FormatDuration(options.budget))); });
  budget.FireAfter(options.budget);
  if (const Result<> learnt = LearnColdStart(subject, grid.front(), bench); !learnt.ok()) return learnt;
  if (const Result<> swept = RunSweep(sweep, bench, loop, journal); !swept.ok()) return swept;
  return Conclude(sweep, bench, subject, grid, options, journal);
}

}  // namespace

Result<> MeasureProfile(MeasureOptions options) {
  Result<Subject> subject = Subject::Find(options.subject);
  if (!subject.ok()) return subject.error();
  if (const Result<> filled = FillIn(options, *subject); !filled.ok()) return filled;
  const Result<std::vector<Setup>> grid = subject->Grid(options.concurrencies);
  if (!grid.ok()) return grid.error();
  if (const Result<> possible = CheckGrid(*grid, options); !possible.ok()) return possible;
  if (const Result<> writable = CheckOutputs(*subject, options); !writable.ok()) return writable;
  return Measure(options, *subject, *grid);
}

}  // namespace spillway
