#include "profiler/imports/token_runs.h"

#include <cmath>
#include <random>

#include "lib/api/tokens.h"
#include "lib/protocols/json_text.h"
#include "lib/text/text_file.h"
#include "profiler/imports/pick.h"

// These files hold every answer and every gap between tokens, so they are scanned and not parsed.
namespace spillway::profiler {
namespace {

using protocols::FieldOf;
using protocols::JsonValue;

constexpr size_t kMostMebibytes = 256;
// A fit replays each run a thousand times, so only so many requests stand for one. A summary needs enough for
// every client to go round a few times.
constexpr size_t kMostDetailed = 500;
constexpr double kRoundsReplayed = 10;
constexpr double kOpenLoopReplayed = 200;
constexpr double kMostClients = 4096;
constexpr double kMostOutput = 100'000;
// Requests that fail leave the server less busy than the run says. A few change that by less than the fit's
// error.
constexpr double kMostFailed = 0.05;

// The number at a path of keys, or zero.
double NumberIn(std::string_view json, std::initializer_list<std::string_view> path) {
  for (const std::string_view key : path) json = FieldOf(json, key);
  const double number = protocols::ReadNumber<double>(json).value_or(0);
  return std::isfinite(number) ? number : 0;
}

std::vector<double> NumbersIn(std::string_view list) {
  std::vector<double> numbers;
  JsonValue(list).EachItem([&](JsonValue& item) { numbers.push_back(NumberIn(item.Text(), {})); });
  return numbers;
}

Result<> CheckFailures(double failed, double succeeded) {
  if (failed <= kMostFailed * (failed + succeeded)) return {};
  return Fail("{} of a run's {} requests failed, so its load is not known; leave that run out", failed,
              failed + succeeded);
}

// All that a summary says of a load.
struct Summary {
  double requests = 0;
  double input = 0;
  double output = 0;
  Seconds first_token{};
  Seconds per_token{};
  double clients = 0;  // Zero if requests came at `rate`, whatever the server did.
  double rate = 0;
  bool is_random = true;
};

Result<TokenRun> RunOf(const Summary& summary) {
  if (summary.requests < 1 || summary.input < 1 || summary.output < 2 || summary.first_token <= 0s ||
      summary.per_token <= 0s) {
    return Fail(
        "a run lacks the mean tokens or times of its requests; it must be streamed, and write at least two "
        "tokens");
  }
  if (summary.input > kMostTokens || summary.output > kMostOutput || summary.clients > kMostClients ||
      (summary.clients < 1 && summary.rate <= 0))
    return Fail("a run's tokens, concurrency or rate are out of range");
  const TimedRequest usual{
      .input = static_cast<int>(std::lround(summary.input)),
      .output = static_cast<int>(std::lround(summary.output)),
      .first_token = summary.first_token,
      .last_token = summary.first_token + ((std::round(summary.output) - 1) * summary.per_token)};
  const double count =
      std::min(summary.requests, summary.clients > 0 ? kRoundsReplayed * summary.clients : kOpenLoopReplayed);
  TokenRun run{.requests = std::vector(static_cast<size_t>(count), usual),
               .clients = static_cast<int>(summary.clients),
               .has_only_means = true};
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a file must always give the same profile.
  std::mt19937_64 random(1);
  for (size_t i = 1; i < run.requests.size() && run.clients == 0; ++i) {
    const double gap = summary.is_random ? std::exponential_distribution(1.0)(random) : 1;
    run.requests[i].sent = run.requests[i - 1].sent + Seconds(gap / summary.rate);
  }
  return run;
}

// The requests of --save-detailed, if the file says when each was sent.
std::optional<TokenRun> ReadDetails(std::string_view json) {
  const std::vector<double> starts = NumbersIn(FieldOf(json, "start_times"));
  const std::vector<double> inputs = NumbersIn(FieldOf(json, "input_lens"));
  const std::vector<double> outputs = NumbersIn(FieldOf(json, "output_lens"));
  const std::vector<double> first_tokens = NumbersIn(FieldOf(json, "ttfts"));
  std::vector<double> writing;
  JsonValue(FieldOf(json, "itls")).EachItem([&](JsonValue& gaps) {
    const std::vector<double> each = NumbersIn(gaps.Text());
    writing.push_back(std::reduce(each.begin(), each.end()));
  });
  const size_t count = starts.size();
  if (count == 0 || inputs.size() != count || outputs.size() != count || first_tokens.size() != count ||
      writing.size() != count)
    return std::nullopt;

  TokenRun run;
  const double first_start = std::ranges::min(starts);
  for (size_t i = 0; i < count; ++i) {
    if (inputs[i] < 1 || inputs[i] > kMostTokens || outputs[i] < 1 || outputs[i] > kMostOutput)
      continue;  // It failed.
    run.requests.push_back({.sent = Seconds(starts[i] - first_start),
                            .input = static_cast<int>(inputs[i]),
                            .output = static_cast<int>(outputs[i]),
                            .first_token = Seconds(first_tokens[i]),
                            .last_token = Seconds(first_tokens[i] + writing[i])});
  }
  std::ranges::stable_sort(run.requests, {}, &TimedRequest::sent);
  // The requests that are left out would have slowed the last of the others, so a long run is left to its
  // summary.
  return run.requests.empty() || run.requests.size() > kMostDetailed ? std::nullopt : std::optional(run);
}

Result<TokenRun> ReadVllm(std::string_view json) {
  const double completed = NumberIn(json, {"completed"});
  const double failed = FieldOf(json, "failed").empty() ? NumberIn(json, {"num_prompts"}) - completed
                                                        : NumberIn(json, {"failed"});
  if (const Result<> checked = CheckFailures(failed, completed); !checked.ok()) return checked.error();
  if (std::optional<TokenRun> run = ReadDetails(json)) return *std::move(run);
  const double rate = NumberIn(json, {"request_rate"});
  const double most = NumberIn(json, {"max_concurrency"});
  const double unlimited = rate > 0 ? 0 : completed;
  const double throughput = NumberIn(json, {"request_throughput"});
  // With both a rate and a cap, the one that held the load back counts.
  const bool is_capped = most > 0 && (rate == 0 || throughput < 0.9 * rate);
  return RunOf({.requests = completed,
                .input = NumberIn(json, {"total_input_tokens"}) / std::max(1.0, completed),
                .output = NumberIn(json, {"total_output_tokens"}) / std::max(1.0, completed),
                .first_token = NumberIn(json, {"mean_ttft_ms"}) * 1ms,
                .per_token = NumberIn(json, {"mean_tpot_ms"}) * 1ms,
                .clients = is_capped ? most : unlimited,
                .rate = rate});
}

// GuideLLM moved some fields after version 0.3.
std::string_view Either(std::string_view newer, std::string_view older) {
  return newer.empty() ? older : newer;
}

// GuideLLM's time_per_output_token_ms includes the first token. Its inter_token_latency_ms is our time per
// token.
Result<TokenRun> ReadGuideLlm(std::string_view benchmark) {
  const std::string_view metrics = FieldOf(benchmark, "metrics");
  const std::string_view strategy =
      FieldOf(Either(FieldOf(benchmark, "config"), FieldOf(benchmark, "args")), "strategy");
  const std::string_view totals =
      Either(FieldOf(metrics, "request_totals"), FieldOf(benchmark, "request_totals"));
  const double succeeded = NumberIn(totals, {"successful"});
  if (const Result<> checked = CheckFailures(NumberIn(totals, {"errored"}), succeeded); !checked.ok())
    return checked.error();
  const auto mean = [&](std::string_view name) { return NumberIn(metrics, {name, "successful", "mean"}); };
  const std::string_view type = FieldOf(strategy, "type_");
  const bool has_rate = type == R"("constant")" || type == R"("poisson")";
  const double in_flight = std::round(NumberIn(metrics, {"request_concurrency", "total", "mean"}));
  const double streams = NumberIn(strategy, {"streams"});
  return RunOf({.requests = succeeded,
                .input = mean("prompt_token_count"),
                .output = mean("output_token_count"),
                .first_token = mean("time_to_first_token_ms") * 1ms,
                .per_token = mean("inter_token_latency_ms") * 1ms,
                .clients = has_rate ? 0 : std::max({1.0, streams, in_flight}),
                .rate = NumberIn(strategy, {"rate"}),
                .is_random = type == R"("poisson")"});
}

// A run that cannot be read is an error only if it is of the chosen model.
struct NamedRun {
  std::string model;  // Empty if the file does not say.
  Result<TokenRun> run;
};

std::vector<NamedRun> RunsIn(std::string_view json) {
  const auto text = [](std::string_view quoted) { return protocols::Unquote(quoted).value_or(""); };
  std::vector<NamedRun> found;
  JsonValue(FieldOf(json, "benchmarks")).EachItem([&](JsonValue& item) {
    const std::string_view benchmark = item.Text();
    const std::string_view model = Either(FieldOf(FieldOf(FieldOf(benchmark, "config"), "backend"), "model"),
                                          FieldOf(FieldOf(benchmark, "worker"), "backend_model"));
    found.push_back({text(model), ReadGuideLlm(benchmark)});
  });
  if (!FieldOf(json, "total_input_tokens").empty())
    found.push_back({text(FieldOf(json, "model_id")), ReadVllm(json)});
  return found;
}

Result<> AddRuns(const std::string& path, std::vector<NamedRun>& runs) {
  Result<TextFile> file =
      TextFile::Open(path, {.line_mebibytes = kMostMebibytes, .file_mebibytes = kMostMebibytes});
  if (!file.ok()) return file.error();
  std::vector<std::string> documents;
  while (std::optional<Line> line = file->Next()) documents.push_back(std::move(line->text));
  if (!file->status().ok()) return file->status().error();
  // With --append-result, each line is the result of one run.
  if (documents.empty() || FieldOf(documents.front(), "total_input_tokens").empty())
    documents = {Join(documents, "")};

  for (const std::string& document : documents) {
    std::vector<NamedRun> found = RunsIn(document);
    if (found.empty()) {
      return file->Fault(
          "is neither the JSON of `vllm bench serve --save-result` nor GuideLLM's benchmarks.json");
    }
    for (NamedRun& each : found) {
      if (!each.run.ok()) each.run = file->Fault(each.run.error().message);
      runs.push_back(std::move(each));
    }
  }
  return {};
}

}  // namespace

Result<std::vector<TokenRun>> ImportTokenRuns(const std::vector<std::string>& paths,
                                              const std::string& model) {
  std::vector<NamedRun> found;
  for (const std::string& path : paths) {
    if (const Result<> added = AddRuns(path, found); !added.ok()) return added.error();
  }
  if (const Result<> picked = Pick(found, "--model", model, &NamedRun::model); !picked.ok())
    return Fail("{}: {}", paths.size() == 1 ? paths.front() : "the set of files", picked.error().message);
  std::vector<TokenRun> runs;
  for (NamedRun& each : found) {
    if (!each.run.ok()) return each.run.error();
    runs.push_back(*std::move(each.run));
  }
  return runs;
}

}  // namespace spillway::profiler
