#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/server_flags.h"
#include "profiler/runs/runs.h"

namespace spillway {
namespace {

constexpr int kLargestBatch = 65'536;
constexpr int kMostJobs = 10'000;

CLI::Option* AddUnit(CLI::App& command, bool& counts_tokens) {
  return AddChoice(command, "--unit", counts_tokens, {{"Rows", false}, {"Tokens", true}},
                   "Tokens for a language model; default: as the service's objective has it");
}

void AddSubject(CLI::App& command, SubjectOptions& flags) {
  InGroup(
      "The profile (defaults come from -f)",
      {AddList(command, "-f,--filename", flags.files, "FILE", "The InferenceService and its pools"),
       AddText(command, "--output", flags.output, "FILE", "The ModelProfile to write or add to; - prints it"),
       AddText(command, "--service", flags.service, "NAME", "The InferenceService"),
       AddText(command, "--variant", flags.variant, "NAME", "Its variant"),
       AddText(command, "--pool", flags.pool, "NAME", "The pool that the server stands for"),
       AddText(command, "--endpoint", flags.endpoint, "NAME", "The variant's serverless endpoint"),
       AddList(command, "--resources", flags.resources, "cpu=1,memory=512Mi",
               "What the server runs on; repeat to try several"),
       AddList(command, "--parameter", flags.parameters, "NAME=A,B",
               "An environment variable of the server, and its values"),
       command
           .add_option("--neighbours", flags.neighbours,
                       "How many other servers are kept busy on its GPU meanwhile")
           ->check(Between(0, 1000)),
       AddDuration(command, "--startup", flags.startup,
                   "How long a replica or a cold function takes to be ready")});
  InGroup("For a language model",
          {AddUnit(command, flags.counts_tokens),
           command
               .add_option("--cache-tokens", flags.cache_tokens,
                           "The tokens that its KV cache holds; default: ask the server")
               ->type_name("N")
               ->check(Between(1, 1e9)),
           command
               .add_option("--iteration-tokens", flags.max_tokens,
                           "The most tokens in an iteration; default: fit it")
               ->type_name("N")
               ->check(Between(1, 1e6))});
}

void AddSearch(CLI::App& command, MeasureOptions& flags) {
  InGroup(
      "The search",
      {AddText(command, "--command", flags.command, "SHELL", "Starts the server on $PORT, for each setup")
           ->excludes("--url"),
       command.add_flag("--grpc", flags.server.grpc, "The server that --command starts speaks gRPC there")
           ->needs("--command"),
       AddList(command, "--batch-sizes", flags.sweep.sizes, "N,...",
               "Default: 1 to 64 in doublings, while in time")
           ->check(Between(1, kLargestBatch)),
       AddList(command, "--concurrency", flags.concurrencies, "N,...",
               "Batches, or a language model's requests, that the server runs at once")
           ->check(Between(1, kMostJobs)),
       AddDuration(command, "--objective", flags.objective, "The longest that a batch's p99 may be"),
       command
           .add_option("--margin", flags.sweep.margin,
                       "How much better than its first reading a size might be")
           ->check(Between(1.0, 10.0))
           ->capture_default_str(),
       command.add_flag("--exhaustive", flags.exhaustive, "Tests every setup and size that is in time"),
       AddDuration(command, "--budget", flags.budget, "Stops after this long, to be resumed"),
       AddText(command, "--journal", flags.journal, "FILE", "Keeps the progress; default: OUTPUT.journal"),
       AddDuration(command, "--ready-timeout", flags.ready_timeout, "How long the server may take to start")
           ->default_str("5m")});
}

void AddEffort(CLI::App& command, MeasureOptions& flags) {
  const auto count = [&](const std::string& name, int& value, int least, const std::string& help) {
    return command.add_option(name, value, help)
        ->type_name("N")
        ->check(Between(least, 1'000'000))
        ->capture_default_str();
  };
  profiler::SweepSettings& sweep = flags.sweep;
  InGroup(
      "The measurements",
      {count("--calls", sweep.testing.calls, profiler::kCallsForP99,
             "Timed calls for each tested size; a p99 takes 100"),
       count("--warm-up", sweep.testing.warm_up_calls, 0, "Untimed calls before those, for each job"),
       AddDuration(command, "--testing-time", flags.testing_time,
                   "The shortest test; default: what the meters need"),
       count("--ranging-calls", sweep.ranging.calls, 1, "Timed calls in the first, short pass"),
       count("--ranging-warm-up", sweep.ranging.warm_up_calls, 0, "Untimed calls before those, for each job"),
       command
           .add_option("--max-drift", sweep.agreement, "The ratio of two medians that calls for another test")
           ->check(Between(1.0, 1000.0))
           ->capture_default_str(),
       AddList(command, "--meter", flags.meters, "METER",
               "rapl, nvidia-smi, dcgm:URL or spl:FILE; repeat to add up"),
       AddText(command, "--gpu", flags.gpu, "ID", "The index or UUID of the GPU to meter")});
}

void AddQuality(CLI::App& command, MeasureOptions& flags) {
  using Likeness = profiler::Answer::Likeness;
  InGroup(
      "The answers",
      {command
           .add_option("--tolerance", flags.tolerance,
                       "How far a batched answer may be from a single one; default: as far as rounding goes")
           ->check(Between(0.0, 1.0)),
       AddText(command, "--labels", flags.labels, "FILE", "The right answer to each sample, one a line"),
       AddText(command, "--score-command", flags.score_command, "SHELL",
               "Reads $SPILLWAY_ANSWERS and prints a score")
           ->excludes("--labels"),
       AddChoice(command, "--compare", flags.likeness,
                 {{"top1", Likeness::kTop1}, {"cosine", Likeness::kCosine}},
                 "How vectors agree; default: top1, or cosine for OpenAI"),
       command
           .add_option("--min-quality", flags.sweep.min_quality,
                       "The least that may win; default: the first setup's")
           ->check(Between(-1e9, 1e9)),
       AddText(command, "--save-answers", flags.save_answers, "FILE",
               "Writes the answers, to be another variant's --labels")});
}

Result<std::variant<profiler::StandIn, Seconds>> ParseMedian(std::string_view text) {
  if (text == "p99") return {profiler::StandIn::kP99};
  if (text == "mean") return {profiler::StandIn::kMean};
  const Result<Seconds> time = ParseDuration(text);
  if (!time.ok()) return time.error();
  return {*time};
}

void DefineImport(CLI::App& command, ImportRequest& flags) {
  command.description(
      "Make a profile of what perf_analyzer, Model Analyzer, MLPerf, vLLM or GuideLLM measured");
  command.footer(R"(Example:
  spillway profile import b1.csv b8.csv --batch-size 1,8 -f service.yaml --startup 40s --output profile.yaml)");
  flags.subject.output = "-";
  command
      .add_option("files", flags.files, "CSV files, MLPerf summaries, or a language model's results in JSON")
      ->type_name("FILE")
      ->required();
  AddSubject(command, flags.subject);
  profiler::ImportOptions& options = flags.options;
  InGroup("What a file lacks, or which of its rows to take",
          {AddList(command, "--batch-size", flags.batch_sizes, "N,...", "One for each file")
               ->check(Between(1, kLargestBatch)),
           command.add_option("--concurrency", options.concurrency, "Calls that one replica runs at once")
               ->check(Between(1, kMostJobs)),
           command.add_option("--request-rate", options.request_rate, "The run at this rate")
               ->check(Between(0.0, 1e9)),
           AddText(command, "--model", options.model, "NAME", "The model, if the files have several"),
           AddText(command, "--config", options.config, "NAME", "Its Model Config Path"),
           AddParsed(command, "--p50", options.p50, ParseMedian, "A batch's median time")
               ->type_name("DURATION|mean|p99"),
           AddDuration(command, "--p99", options.p99, "A batch's p99"),
           AddDecimalMark(command, options.decimal_mark)});
}

void DefineJob(CLI::App& command, JobOptions& flags) {
  command.description("Profile one variant in a cluster. The operator runs this");
  command.footer(R"(Example:
  kubectl logs -l spillway.dev/service=embed --prefix   # follows it; `spec.profiling` starts it)");
  command.option_defaults()->required();
  command.add_option("--address", flags.address,
                     "The IP address at which the operator asks for the findings");
  command.add_option("--namespace", flags.ns, "Where the replicas are");
  command.add_option("--group", flags.group, "Their group label");
  command.add_option("--candidates", flags.candidates,
                     "The groups or the endpoint to try, as a plan in JSON");
  command.add_option("--samples", flags.samples, "A file of request bodies, or a folder of such files");
  command.add_option("--journal", flags.journal, "Keeps the progress");
  command.add_option("--protocol", flags.protocol, "What the service speaks");
  AddUnit(command, flags.counts_tokens);
  command.add_option("--model", flags.model, "What its clients call the model");
  AddDuration(command, "--objective", flags.sweep.objective, "The longest that a call may take");
  command.add_option("--margin", flags.sweep.margin,
                     "How much better than its first reading a size might be");
  command.add_option("--calls", flags.sweep.testing.calls, "Timed calls for each tested size");
  command.add_option("--batch-sizes", flags.sweep.sizes, "The sizes to try");
  command.add_option_function<double>(
      "--deadline", [&flags](double second) { flags.deadline = TimePoint(Seconds(second)); },
      "When to stop, in Unix time");
  AddDuration(command, "--wait-for-room", flags.wait_for_room,
              "How long a replica may wait for a node, unless it is the smallest");
  command.add_option("--max-cost", flags.max_cost, "The dollars that calls to an endpoint may cost");
}

struct ProfileFlags {
  JobOptions job;
  MeasureOptions measure;
  ImportRequest import;
  std::string power_folder;
};

}  // namespace

Run DefineProfile(CLI::App& command) {
  const auto flags = std::make_shared<ProfileFlags>();
  command.description("Measure a model server, find its cheapest setup and write a ModelProfile");
  command.footer(R"(Examples:
  spillway profile --url http://localhost:8000 --model embed --samples samples.jsonl
  spillway profile -f service.yaml --samples samples.jsonl --output profile.yaml \
      --command 'python server.py' --parameter PRECISION=fp32,int8 --resources cpu=1 --resources cpu=2
  spillway profile -f chat.yaml --url http://localhost:8000 --startup 160s --output profile.yaml)");
  AddServerFlags(command, flags->measure.server);
  AddList(command, "--report", flags->measure.reports, "FILE", "Writes the report as FILE.md or FILE.html");
  AddFormat(command, flags->measure.json);
  AddSubject(command, flags->measure.subject);
  AddSearch(command, flags->measure);
  AddEffort(command, flags->measure);
  AddQuality(command, flags->measure);

  CLI::App* import = command.add_subcommand("import");
  DefineImport(*import, flags->import);
  CLI::App* ranging =
      command.add_subcommand("ranging", "Show how short an MLPerf power run's ranging could have been");
  ranging->footer(R"(The exit status is 1 if testing does not agree with ranging by MLPerf's rule.

Example:
  spillway profile ranging results/resnet50/Offline/performance)");
  ranging->add_option("folder", flags->power_folder, "Has ranging/ beside run_1/ or testing/")
      ->type_name("FOLDER")
      ->required();
  AddFormat(*ranging, flags->measure.json);
  CLI::App* job = command.add_subcommand("job");
  DefineJob(*job, flags->job);
  command.require_subcommand(0, 1);

  return [flags, import, ranging, job] {
    if (job->parsed()) return RunProfilingJob(flags->job);
    if (import->parsed()) return ImportProfile(flags->import);
    if (ranging->parsed()) return ShowRanging(flags->power_folder, flags->measure.json);
    return MeasureProfile(flags->measure);
  };
}

}  // namespace spillway
