#include "profiler/runs/tokens.h"

#include <iostream>
#include <set>

#include "lib/report/page.h"
#include "lib/report/progress.h"
#include "lib/text/save_file.h"
#include "profiler/imports/token_runs.h"
#include "profiler/tokens/token_report.h"

namespace spillway {
namespace {

using profiler::Setup;
using profiler::TokenReport;

// A summary has two times, and an engine has six numbers to fit.
constexpr size_t kFewestSummaries = 3;

// A repeat of a load tells the fit nothing new of how the times grow.
size_t DifferentLoads(const std::vector<profiler::TokenRun>& runs) {
  std::set<std::tuple<int, int, int, Seconds>> loads;
  for (const profiler::TokenRun& run : runs) {
    const profiler::TimedRequest& last = run.requests.back();
    loads.emplace(run.clients, last.input, last.output, last.sent);
  }
  return loads.size();
}

Result<> Conclude(const TokenReport& report, const Subject& subject, const std::vector<Setup>& grid,
                  bool json) {
  const std::string& output = subject.options.output;
  const std::string summary = report.Summary();
  (output == "-" ? std::cerr : std::cout)
      << (json ? Dump(report.ToJson()) + '\n'
               : report.ToTable().Text() + (summary.empty() ? "" : '\n' + summary + '\n'));
  Result<std::vector<Shape>> shapes = report.Shapes();
  if (!shapes.ok()) return shapes.error();
  if (output.empty()) return {};
  if (const Result<> saved = subject.Save(*std::move(shapes), grid); !saved.ok()) return saved;
  if (!json && output != "-") std::cout << "Wrote " << output << ".\n";
  return {};
}

Result<> SaveReports(const TokenReport& report, const std::vector<std::string>& paths) {
  report::Page page("Profile");
  page.Add(report.ToTable());
  page.AddParagraph(report.Summary());
  for (const std::string& path : paths) {
    const std::string text =
        path.ends_with(".md") ? report.ToTable().Markdown() + '\n' + report.Summary() + '\n' : page.Html();
    if (const Result<> saved = SaveFile(path, text); !saved.ok()) return saved;
  }
  return {};
}

}  // namespace

Result<> MeasureTokens(const MeasureOptions& options, const Subject& subject, const std::vector<Setup>& grid,
                       std::unique_ptr<profiler::Host> host, const std::string& path) {
  std::optional<ProgressBar> progress(std::in_place);
  size_t done = 0;
  profiler::TokenBenchSettings settings{.path = path,
                                        .model = options.server.model,
                                        .cache_tokens = subject.options.cache_tokens,
                                        .max_tokens = subject.options.max_tokens};
  settings.on_progress = [&](double part, std::string_view doing) {
    progress->Show((static_cast<double>(done) + part) / static_cast<double>(grid.size()),
                   std::format("{}: {}", grid[done].Name(), doing));
  };
  if (!subject.options.endpoint.empty())
    settings.api = subject.pool ? subject.pool->serverless.value().api.value_or(ApiTerms()) : ApiTerms();

  net::EventLoop loop;
  profiler::TokenBench bench(loop, std::move(host),
                             {.headers = options.server.headers,
                              .ready_path = protocols::LanguageModels().ReadyPath(""),
                              .call_timeout = options.server.timeout,
                              .ready_timeout = options.ready_timeout},
                             std::move(settings));
  loop.OnTermination([&] { bench.Abort(Fail("interrupted")); });
  net::Timer budget(
      loop, [&] { bench.Abort(Fail("the --budget of {} is spent", FormatDuration(options.budget))); });
  budget.FireAfter(options.budget);

  TokenReport report;
  Result<> finished;
  for (; done < grid.size(); ++done) {
    profiler::Attempt<profiler::TokenFindings> attempt = bench.Measure(grid[done]);
    if (!attempt.ok()) {
      finished = attempt.error();
      break;
    }
    auto* findings = std::get_if<profiler::TokenFindings>(&*attempt);
    if (findings != nullptr && (options.command.empty() || subject.options.startup) && subject.Startup().ok())
      findings->shape.startup = *subject.Startup();
    report.Add(grid[done], *std::move(attempt));
  }
  progress.reset();
  if (done == 0) return finished;

  // What was measured before an interruption is kept.
  if (const Result<> saved = SaveReports(report, options.reports); !saved.ok()) return saved;
  const std::vector<Setup> measured(grid.begin(), grid.begin() + static_cast<std::ptrdiff_t>(done));
  const Result<> concluded = Conclude(report, subject, measured, options.json);
  return concluded.ok() ? finished : concluded;
}

Result<> ImportTokens(const ImportRequest& request, const Subject& subject, const Setup& setup,
                      Seconds startup) {
  if (!setup.endpoint.empty())
    return Fail("only an engine's measurements can be imported; time a hosted API with spillway profile");
  Result<std::vector<profiler::TokenRun>> imported =
      profiler::ImportTokenRuns(request.files, request.options.model);
  if (!imported.ok()) return imported.error();
  std::vector<profiler::TokenRun>& runs = *imported;
  if (DifferentLoads(runs) < kFewestSummaries &&
      std::ranges::all_of(runs, &profiler::TokenRun::has_only_means)) {
    return Fail("a fit needs the results of at least {} different loads, or one saved with --save-detailed",
                kFewestSummaries);
  }
  if (!subject.options.cache_tokens) {
    return Fail(
        "the files do not say how many tokens the cache holds; give --cache-tokens, which vLLM logs as its "
        "KV cache size");
  }

  const profiler::KnownLimits limits{.cache_tokens = *subject.options.cache_tokens,
                                     .slots = request.options.concurrency.value_or(setup.concurrency),
                                     .max_tokens = subject.options.max_tokens};
  const Engine engine = profiler::FitEngine(runs, limits).engine;
  profiler::TokenFindings findings{.shape = {.resources = setup.resources,
                                             .concurrency = limits.slots,
                                             .startup = startup,
                                             .parameters = setup.parameters,
                                             .engine = engine}};
  if (runs.size() > kFewestSummaries) {
    // The error is that of a second fit, to all loads but the one that it is judged on.
    const auto middle = runs.begin() + (std::ssize(runs) / 2);
    const profiler::TokenRun kept_aside = std::move(*middle);
    runs.erase(middle);
    findings.error =
        ErrorOf(FitEngine(runs, profiler::KnownLimits{limits.cache_tokens, limits.slots, engine.max_tokens}),
                kept_aside);
  }
  TokenReport report;
  report.Add(setup, findings);
  return Conclude(report, subject, {}, /*json=*/false);
}

}  // namespace spillway
