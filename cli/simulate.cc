#include <iostream>

#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/trace_flags.h"
#include "lib/report/progress.h"
#include "lib/text/save_file.h"
#include "simulator/output/event_files.h"
#include "simulator/output/findings.h"

namespace spillway::simulator {
namespace {

struct SimulateFlags {
  std::vector<std::string> files;
  TraceFlags trace;
  std::vector<std::pair<std::string, std::string>> own_traces;
  std::string history;
  std::vector<std::pair<std::string, std::string>> own_histories;
  std::optional<TimePoint> start;
  double request_bytes = 0;
  int rows = 1;
  uint64_t seed = 1;
  Hardships hardships;
  std::vector<std::pair<std::string, std::string>> availability;

  std::string policy = "spillway";
  Knobs knobs;
  bool compare = false;

  bool json = false;
  std::string events;
  std::string report;
};

// Gives each service the file that `own` names for it, or else the `common` trace, which is opened once if at
// all. `flag` gave `own`.
Result<std::vector<Trace>> OpenTraces(const Scenario& scenario, const std::function<Result<Trace>()>& common,
                                      const std::vector<std::pair<std::string, std::string>>& own,
                                      std::string_view flag, const TraceOptions& options) {
  std::vector<Trace> traces;
  std::optional<Result<Trace>> shared;
  std::map<std::string, std::string> paths(own.begin(), own.end());
  for (size_t service = 0; service < scenario.manifests.services.size(); ++service) {
    const auto named = paths.extract(scenario.NameOf(service));
    if (named.empty() && !shared) shared = common();
    Result<Trace> trace = named.empty() ? *shared : Trace::Open(named.mapped(), options);
    if (!trace.ok()) return trace.error();
    traces.push_back(*std::move(trace));
  }
  if (!paths.empty()) return Fail("{}: the files have no InferenceService {}", flag, paths.begin()->first);
  return traces;
}

// A line for each way in which `traces` were read. `what` is "trace" or "history".
std::string Readings(const Scenario& scenario, const std::vector<Trace>& traces, std::string_view what) {
  std::map<std::string, std::vector<std::string>> services_by_reading;
  for (size_t service = 0; service < traces.size(); ++service) {
    if (traces[service].duration() > 0s)
      services_by_reading[traces[service].reading()].push_back(scenario.NameOf(service));
  }
  std::string lines;
  for (const auto& [reading, services] : services_by_reading) {
    const std::string whose = services.size() == traces.size() ? "" : " of " + Join(services, ", ");
    lines += std::format("Read the {}{} as {}.\n", what, whose, reading);
  }
  return lines;
}

Result<> OpenLengths(const SimulateFlags& flags, Scenario& scenario) {
  const std::map<std::string, std::string> own(flags.own_traces.begin(), flags.own_traces.end());
  for (size_t service = 0; service < scenario.traces.size(); ++service) {
    if (!scenario.manifests.services[service].slo.CountsTokens()) continue;
    const auto named = own.find(scenario.NameOf(service));
    Result<Lengths> lengths = flags.trace.OpenLengths(
        scenario.traces[service], named == own.end() ? flags.trace.Name() : named->second);
    if (!lengths.ok()) return lengths.error();
    scenario.lengths.emplace(service, *std::move(lengths));
  }
  if (scenario.lengths.empty() && !flags.trace.lengths.empty())
    return Fail("--lengths is for a language model, and no service has slo.firstToken");
  return {};
}

// Only a schedule needs to know when the trace begins.
Result<> SetStart(const SimulateFlags& flags, Scenario& scenario) {
  const auto is_scheduled = [](const InferenceService& service) { return !service.schedule.empty(); };
  const auto scheduled = std::ranges::find_if(scenario.manifests.services, is_scheduled);
  if (scheduled == scenario.manifests.services.end()) return {};
  const std::optional<TimePoint> start =
      flags.start ? flags.start : scenario.traces[scheduled - scenario.manifests.services.begin()].start();
  if (!start) {
    return Fail("{} has a schedule, and its trace has no dates; say when the trace begins with --start",
                scheduled->name);
  }
  scenario.start = std::chrono::floor<std::chrono::seconds>(*start);
  return {};
}

Result<Scenario> ReadScenario(const SimulateFlags& flags) {
  Result<Manifests> manifests = ReadManifests(flags.files);
  if (!manifests.ok()) return manifests.error();
  Scenario scenario{.manifests = *std::move(manifests),
                    .request_bytes = flags.request_bytes,
                    .hardships = flags.hardships,
                    .seed = flags.seed,
                    .rows_per_request = flags.rows};
  for (const auto& [pool, path] : flags.availability) {
    Result<Availability> availability = ReadAvailability(path);
    if (!availability.ok()) return availability.error();
    scenario.hardships.availability[pool] = *std::move(availability);
  }
  if (const Result<> checked = Check(scenario); !checked.ok()) return checked.error();

  Result<std::vector<Trace>> traces = OpenTraces(
      scenario, [&] { return flags.trace.Open(); }, flags.own_traces, "--trace-for", flags.trace.options);
  if (!traces.ok()) return traces.error();
  scenario.traces = *std::move(traces);
  if (const Result<> opened = OpenLengths(flags, scenario); !opened.ok()) return opened.error();
  TraceOptions whole = flags.trace.ForHistory();
  whole.from = 0s;
  whole.duration = Seconds(kUnlimited);
  const auto open_history = [&] {
    return flags.history.empty() ? Trace::FromCounts({}) : Trace::Open(flags.history, whole);
  };
  traces = OpenTraces(scenario, open_history, flags.own_histories, "--history-for", whole);
  if (!traces.ok()) return traces.error();
  scenario.histories = *std::move(traces);
  const Result<> started = SetStart(flags, scenario);
  return started.ok() ? Result(std::move(scenario)) : started.error();
}

void Compare(const SimulateFlags& flags, Findings& findings) {
  for (const std::string_view policy : kPolicies) {
    if (policy == flags.policy) continue;
    ProgressBar bar;
    Result<Trial> trial = Try(findings.scenario, policy, {.deadline_queue = flags.knobs.deadline_queue}, {},
                              [&](double done) { bar.Show(done, policy); });
    if (trial.ok()) {
      findings.others.push_back(*std::move(trial));
    } else {
      findings.notes.push_back(std::format("Not compared with {}: {}.", policy, trial.error().message));
    }
  }
}

Result<> RunSimulation(const SimulateFlags& flags) {
  const bool is_baseline = flags.policy != "spillway" && flags.policy != "hindsight";
  if (!is_baseline && (flags.knobs.target || flags.knobs.floor || flags.knobs.window)) {
    return Fail("--target, --floor and --window set a baseline's knobs, and --policy {} has none",
                flags.policy);
  }
  if (flags.policy == "hindsight" && !(flags.events.empty() && flags.report.empty())) {
    return Fail(
        "hindsight simulates no requests, so it has no --events or --report; use --compare to see it beside "
        "another policy");
  }
  const Result<Scenario> scenario = ReadScenario(flags);
  if (!scenario.ok()) return scenario.error();

  std::vector<Observer*> observers;
  std::optional<EventFiles> events;
  std::optional<Timeline> timeline;
  if (!flags.events.empty()) observers.push_back(&events.emplace(*scenario, flags.events));
  if (!flags.report.empty()) observers.push_back(&timeline.emplace(*scenario));
  Result<> written = events ? events->Flush() : Result<>();
  if (written.ok() && timeline) written = CheckWritable(flags.report);
  if (!written.ok()) return written;

  (flags.json ? std::cerr : std::cout) << Readings(*scenario, scenario->traces, "trace")
                                       << Readings(*scenario, scenario->histories, "history") << std::flush;
  Result<Trial> trial = [&] {
    ProgressBar bar;
    return Try(*scenario, flags.policy, flags.knobs, observers,
               [&](double done) { bar.Show(done, flags.policy); });
  }();
  if (!trial.ok()) return trial.error();
  Findings findings{.scenario = *scenario, .chosen = *std::move(trial)};
  if (flags.compare) Compare(flags, findings);

  std::cout << (flags.json ? Dump(findings.AsJson()) + '\n' : findings.AsText());
  if (events) written = events->Flush();
  return written.ok() && timeline ? SaveFile(flags.report, findings.AsPage(*timeline)) : written;
}

void AddKnobs(CLI::App& command, Knobs& knobs) {
  InGroup(
      "To set a baseline rather than tune it",
      {command
           .add_option("--target", knobs.target, "The part of a replica's capacity to aim for, such as 0.7")
           ->check(Between(0.01, 2.0)),
       command.add_option("--floor", knobs.floor, "The fewest replicas")->check(Between(0, 10'000)),
       AddDuration(command, "--window", knobs.window,
                   "How long HPA holds a wish, or how far peak-spill looks back"),
       command.add_flag("--deadline-queue", knobs.deadline_queue,
                        "Gives static, hpa and kpa Spillway's dispatcher")});
}

void AddHardships(CLI::App& command, SimulateFlags& flags) {
  Hardships& hardships = flags.hardships;
  InGroup(
      "A world that differs from what is declared",
      {command.add_option("--slowdown", hardships.slowdown, "Multiplies the time of every batch and token")
           ->check(Between(0.01, 100.0)),
       command.add_option("--tail", hardships.p99_over_p50, "Makes each p99 this many times its p50")
           ->check(Between(1.0, 100.0)),
       command.add_option("--boot", hardships.boot, "Multiplies the start-up of nodes and replicas")
           ->check(Between(0.0, 100.0)),
       command.add_option("--throttle", hardships.throttle, "The most instances that an endpoint runs")
           ->check(Between(0, 1'000'000)),
       AddDuration(command, "--gateway-cpu", hardships.gateway_cpu,
                   "What a request takes of a dispatcher's core; 0s keeps one queue")
           ->default_str("40us"),
       command.add_option("--barren-pool", hardships.barren_pools, "A pool that delivers no nodes")
           ->type_name("NAME"),
       command
           .add_option("--availability", flags.availability, "How many nodes a spot pool can have over time")
           ->type_name("POOL FILE")});
}

}  // namespace
}  // namespace spillway::simulator

namespace spillway {

Run DefineSimulate(CLI::App& command) {
  const auto flags = std::make_shared<simulator::SimulateFlags>();
  command.description("Replay a trace through the shipped planner and dispatcher, with no cluster");
  command.footer(R"(Examples:
  spillway simulate -f service.yaml --trace requests.csv
  spillway simulate -f service.yaml --trace requests.csv --compare --report report.html
  spillway simulate -f service.yaml --prometheus http://localhost:9090 \
      --query 'sum(rate(http_requests_total[2m]))'
  spillway simulate -f service.yaml --history last-week.csv --trace this-week.csv
  spillway simulate -f chat.yaml --trace requests.csv --lengths chats.csv
  spillway simulate -f service.yaml --trace requests.csv --policy hpa --target 0.7)");
  command.add_option("-f,--filename", flags->files, "Services, pools and profiles, as for kubectl apply")
      ->type_name("FILE")
      ->required();
  flags->trace.AddTo(command);
  flags->trace.AddLengthsTo(command);
  command
      .add_option("--trace-for", flags->own_traces,
                  "A service that has a trace of its own, in place of --trace")
      ->type_name("SERVICE FILE");
  command
      .add_option("--history", flags->history,
                  "A trace of the traffic before --trace. It is scaled alike, and only learnt from")
      ->type_name("FILE");
  command.add_option("--history-for", flags->own_histories, "A service that has a history of its own")
      ->type_name("SERVICE FILE");
  AddTime(command, "--start", flags->start, "When the trace begins, for a schedule; default: its first date");
  AddParsed(command, "--request-size", flags->request_bytes, ParseQuantity,
            "The bytes of a request and its answer, such as 600Ki")
      ->type_name("QUANTITY");
  command
      .add_option("--rows", flags->rows,
                  "The rows in each request, such as the documents that a reranker scores")
      ->check(Between(1, 65'536));
  command.add_option("--seed", flags->seed, "Fixes the randomness")->capture_default_str();
  AddWord(command, "--policy", flags->policy, simulator::kPolicies, "What runs the fleet; default: spillway");
  command.add_flag("--compare", flags->compare,
                   "Also runs every other policy, each at its cheapest setting that keeps the objective");
  AddFormat(command, flags->json);
  command.add_option("--events", flags->events, "Writes every node, batch and request there as CSV")
      ->type_name("FOLDER");
  command.add_option("--report", flags->report, "Writes a self-contained page of charts")
      ->type_name("FILE.html");
  simulator::AddKnobs(command, flags->knobs);
  simulator::AddHardships(command, *flags);
  return [flags] { return RunSimulation(*flags); };
}

}  // namespace spillway
