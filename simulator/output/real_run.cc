#include "simulator/output/real_run.h"

#include "lib/api/fields.h"
#include "lib/text/json_file.h"
#include "lib/text/text_file.h"
#include "simulator/output/findings.h"

namespace spillway::simulator {
namespace {

constexpr Range kMoment{.min = -1e8, .max = 1e8};  // Seconds from the start of the run.
constexpr size_t kMaxEntries = 100'000;

// What ran, as the cluster and its cloud saw it. docs/simulator.md has the file's fields.
struct Fleet {
  struct Node {
    std::string pool;
    double ordered = 0;
    double released = 0;
  };

  double seconds = 0;
  std::string note;
  Cost cost;
  std::vector<Node> nodes;
  std::vector<std::pair<double, Plan>> plans;
  std::vector<Trial> compared;
};

Cost ReadCost(Fields& fields) {
  Cost cost;
  fields.Expect("cost");
  fields.Object("cost", [&](Fields& parts) {
    parts.Read("nodes", cost.nodes);
    parts.Read("serverless", cost.serverless);
  });
  return cost;
}

void ReadNode(Fields& fields, Fleet& fleet) {
  Fleet::Node& node = fleet.nodes.emplace_back();
  fields.Require("pool", node.pool, kReference);
  fields.Require("ordered", node.ordered, kMoment);
  fields.Require("released", node.released, Range{.min = node.ordered, .max = kMoment.max});
}

void ReadPlan(Fields& fields, Fleet& fleet) {
  double time = 0;
  Json status;
  fields.Require("time", time, kMoment);
  fields.Require("plan", status);
  Result<Plan> plan = ParsePlan(status);
  if (!plan.ok()) return fields.Check(false, "plan", plan.error().message);
  fleet.plans.emplace_back(time, *std::move(plan));
}

void ReadCompared(Fields& fields, Fleet& fleet) {
  Trial& trial = fleet.compared.emplace_back(Trial{.settings = {""}});
  fields.Require("policy", trial.policy, kReference);
  fields.Require("keepsObjective", trial.summary.keeps_objectives);
  fields.Read("setting", trial.settings.front(), kText);
  trial.summary.cost = ReadCost(fields);
}

Result<Fleet> ReadFleet(const std::string& path) {
  const Result<Json> json = ReadJsonFile(path);
  if (!json.ok()) return json.error();
  Fleet fleet;
  const Result<> read = Fields::Parse(*json, "", Fields::Unknown::kRefuse, [&](Fields& fields) {
    fields.Require("seconds", fleet.seconds, Range{.min = 1, .max = kMoment.max});
    fields.Read("note", fleet.note);
    fleet.cost = ReadCost(fields);
    fields.Each("nodes", [&](Fields& node) { ReadNode(node, fleet); }, kMaxEntries);
    fields.Each("plans", [&](Fields& plan) { ReadPlan(plan, fleet); }, kMaxEntries);
    fields.Each("compared", [&](Fields& other) { ReadCompared(other, fleet); });
  });
  if (!read.ok()) return Fail("{}: {}", path, read.error().message);
  return fleet;
}

// A line that `spillway load --log` wrote.
Result<Observer::Request> ReadRequest(std::string_view line, const Objective& slo, double seconds) {
  // The answer comes last, and may be large.
  const size_t answer = line.find(",\"answer\":");
  const Result<Json> json =
      ParseJson(std::string(line.substr(0, answer)) + (answer == std::string_view::npos ? "" : "}"), 100);
  if (!json.ok()) return json.error();
  double due = 0;
  double latency = 0;
  int status = 0;
  std::optional<double> first_token;
  double per_token = 0;
  TokenCounts tokens;
  const Result<> read = Fields::Parse(*json, "", Fields::Unknown::kIgnore, [&](Fields& fields) {
    fields.Require("due", due, Range{.max = seconds});
    fields.Require("latency", latency, kTime);
    fields.Require("status", status);
    fields.Read("firstToken", first_token, kTime);
    fields.Read("perToken", per_token, kTime);
    fields.Read("inputTokens", tokens.input, Range{.max = kMostTokens});
    fields.Read("outputTokens", tokens.output, Range{.max = kMostTokens});
  });
  if (!read.ok()) return read.error();
  return Observer::Request{.arrived = TimePoint(Seconds(due)),
                           .finished = TimePoint(Seconds(due + latency)),
                           .in_time = slo.IsKeptBy({.latency = Seconds(first_token.value_or(latency)),
                                                    .per_token = Seconds(per_token)}),
                           .batch = status / 100 == 2 ? 0 : -1,
                           .spilled = At(*json, "/tier") == "serverless",
                           .writing = Seconds(latency - first_token.value_or(latency)),
                           .tokens = tokens};
}

// Returns the number of requests.
Result<double> ReplayLog(const std::string& path, const Scenario& scenario, Tally& tally,
                         Timeline& timeline) {
  Result<TextFile> file = TextFile::Open(path, {.line_mebibytes = 64});
  if (!file.ok()) return file.error();
  double count = 0;
  for (; const std::optional<Line> line = file->Next(); ++count) {
    const Result<Observer::Request> request =
        ReadRequest(line->text, scenario.manifests.services.front().slo, scenario.duration().count());
    if (!request.ok()) return file->Fault(line->number, request.error().message);
    tally.OnRequest(*request);
    timeline.OnRequest(*request);
  }
  if (!file->status().ok()) return file->status().error();
  return count;
}

}  // namespace

Result<std::string> PageOf(const RealRun& run) {
  Result<Manifests> manifests = ReadManifests(run.files);
  if (!manifests.ok()) return manifests.error();
  if (manifests->services.size() != 1) return Fail("the files must have one InferenceService");
  const Result<Fleet> fleet = ReadFleet(run.fleet);
  if (!fleet.ok()) return fleet.error();

  const Seconds length(fleet->seconds);
  Scenario scenario{.manifests = *std::move(manifests), .traces = {Trace::FromCounts({0}, length)}};
  Tally tally(scenario);
  Timeline timeline(scenario);
  const Result<double> requests = ReplayLog(run.log, scenario, tally, timeline);
  if (!requests.ok()) return requests.error();
  scenario.traces = {Trace::FromCounts({*requests}, length)};
  for (const auto& [time, plan] : fleet->plans) timeline.OnPlan(0, plan, TimePoint(Seconds(time)));
  for (const auto& [pool, ordered, released] : fleet->nodes) {
    if (released <= 0 || ordered >= fleet->seconds) continue;
    timeline.OnNode(
        {.pool = pool, .ordered = TimePoint(Seconds(ordered)), .released = TimePoint(Seconds(released))});
  }

  Findings findings{.scenario = scenario,
                    .chosen = {.policy = "spillway", .summary = tally.Summarize()},
                    .others = fleet->compared,
                    .measured = true};
  findings.chosen.summary.cost = fleet->cost;
  if (!fleet->note.empty()) findings.notes.push_back(fleet->note);
  return findings.AsPage(timeline);
}

}  // namespace spillway::simulator
