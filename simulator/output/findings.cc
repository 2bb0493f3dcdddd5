#include "simulator/output/findings.h"

#include "lib/report/page.h"

namespace spillway::simulator {
namespace {

Json ToJson(const Quality& quality) {
  Json json = {{"requests", quality.requests},
               {"inTime", quality.InTimeShare()},
               {"spilled", quality.SpilledShare()},
               {"refused", quality.refused}};
  if (quality.p50 && quality.p99) {
    json.update({{"p50Seconds", quality.p50->count()},
                 {"p99Seconds", quality.p99->count()},
                 {"windowsInTime", quality.WindowShare()},
                 {"sloWindowsInTime", quality.SloWindowShare()},
                 {"meanAccuracy", quality.mean_accuracy}});
  }
  if (quality.most_dispatchers > 1) json["mostDispatchers"] = quality.most_dispatchers;
  if (quality.p99_per_token) json["p99PerTokenSeconds"] = quality.p99_per_token->count();
  if (const Traffic& tokens = quality.tokens; tokens.output_tokens > 0) {
    json["tokens"] = {
        {"input", tokens.input_tokens}, {"cached", tokens.cached_tokens}, {"output", tokens.output_tokens}};
  }
  return json;
}

Json ToJson(const Cost& cost) {
  return {{"nodes", cost.nodes},
          {"serverless", cost.serverless},
          {"transfer", cost.transfer},
          {"gateway", cost.gateway},
          {"total", cost.Total()}};
}

Json ToJson(const Trial& trial, const Scenario& scenario) {
  const Summary& summary = trial.summary;
  Json json = ToJson(summary.all);
  json["policy"] = trial.policy;
  json["keepsObjective"] = summary.keeps_objectives;
  json["cost"] = ToJson(summary.cost);
  for (size_t service = 0; service < summary.services.size(); ++service) {
    Json& entry = json["services"].emplace_back(ToJson(summary.services[service]));
    entry["name"] = scenario.NameOf(service);
    entry["cost"] = ToJson(summary.services[service].cost);
    entry["keepsObjective"] = summary.services[service].keeps_objective;
    if (!trial.settings.empty()) entry["setting"] = trial.settings[service];
  }
  return json;
}

std::vector<Trial> ByCost(const Findings& findings) {
  std::vector<Trial> trials = findings.others;
  trials.push_back(findings.chosen);
  std::ranges::stable_sort(trials, {}, [](const Trial& trial) { return trial.summary.cost.Total(); });
  return trials;
}

std::string Heading(const Findings& findings) {
  const Traffic& sum = findings.chosen.summary.all.tokens;
  const std::string tokens = sum.output_tokens == 0
                                 ? ""
                                 : std::format(" with {} tokens in and {} out", ShowCount(sum.input_tokens),
                                               ShowCount(sum.output_tokens));
  return std::format("{} requests{} over {}, {}.",
                     ShowCount(static_cast<double>(findings.chosen.summary.all.requests)), tokens,
                     ShowDuration(findings.scenario.duration()),
                     findings.measured ? "measured at the client"
                                       : std::format("simulated with seed {}", findings.scenario.seed));
}

std::string ShowP99(const Quality& quality) {
  const std::string per_token =
      quality.p99_per_token ? ", " + ShowDuration(*quality.p99_per_token) + " a token" : "";
  return quality.p99 ? ShowDuration(*quality.p99) + per_token : "";
}

Table PolicyTable(const Findings& findings) {
  Table table({"Policy", "Total", "Nodes", "Serverless", "Transfer", "Gateways", "In time", "p99", "Spilled",
               "Objective", "Setting"});
  for (const Trial& trial : ByCost(findings)) {
    const Summary& summary = trial.summary;
    const Cost& cost = summary.cost;
    const auto share = [&](double part) { return summary.all.requests > 0 ? ShowShare(part) : ""; };
    table.Add({trial.policy, ShowDollars(cost.Total()), ShowDollars(cost.nodes), ShowDollars(cost.serverless),
               cost.transfer > 0 ? ShowDollars(cost.transfer) : "",
               cost.gateway > 0 ? ShowDollars(cost.gateway) : "", share(summary.all.InTimeShare()),
               ShowP99(summary.all), share(summary.all.SpilledShare()),
               summary.keeps_objectives ? "kept" : "MISSED",
               trial.settings.size() == 1 ? trial.settings[0] : ""});
  }
  return table;
}

std::string ShowObjective(const Objective& slo) {
  return slo.CountsTokens() ? slo.Text() : ShowDuration(slo.latency);
}

Table ServiceTable(const Findings& findings) {
  Table table(
      {"Service", "Cost", "Requests", "In time", "p99", "Objective", "", "Spilled", "Refused", "Setting"});
  const Trial& trial = findings.chosen;
  for (size_t service = 0; service < trial.summary.services.size(); ++service) {
    const Quality& quality = trial.summary.services[service];
    table.Add({findings.scenario.NameOf(service), ShowDollars(quality.cost.Total()),
               ShowCount(static_cast<double>(quality.requests)), ShowShare(quality.InTimeShare()),
               ShowP99(quality), ShowObjective(findings.scenario.manifests.services[service].slo),
               quality.keeps_objective ? "" : "MISSED", ShowShare(quality.SpilledShare()),
               ShowCount(static_cast<double>(quality.refused)),
               trial.settings.empty() ? "" : trial.settings[service]});
  }
  return table;
}

report::BarChart CostChart(const Findings& findings) {
  report::BarChart chart{.title = "Cost by policy", .parts = {"nodes", "serverless", "transfer", "gateways"}};
  for (const Trial& trial : ByCost(findings)) {
    const Cost& cost = trial.summary.cost;
    const Quality& quality = trial.summary.all;
    const std::string verdict = trial.summary.keeps_objectives || quality.requests == 0
                                    ? ""
                                    : ", only " + ShowShare(quality.InTimeShare()) + " in time";
    chart.bars.push_back({.name = trial.policy,
                          .parts = {cost.nodes, cost.serverless, cost.transfer, cost.gateway},
                          .note = ShowDollars(cost.Total()) + verdict});
  }
  for (size_t part = 0; part < chart.parts.size(); ++part) {
    const auto has_it = [&](const report::Bar& bar) { return bar.parts[part] > 0; };
    if (std::ranges::none_of(chart.bars, has_it)) chart.parts[part].clear();
  }
  return chart;
}

}  // namespace

Json Findings::AsJson() const {
  Json json = ToJson(chosen, scenario);
  json["seconds"] = scenario.duration().count();
  json["seed"] = scenario.seed;
  for (const Trial& other : others) json["compared"][other.policy] = ToJson(other, scenario);
  if (!notes.empty()) json["skipped"] = notes;
  return json;
}

std::string Findings::AsText() const {
  std::string text = Heading(*this) + "\n\n" + PolicyTable(*this).Text();
  if (scenario.traces.size() > 1) text += "\n" + ServiceTable(*this).Text();
  for (const std::string& note : notes) text += note + "\n";
  return text;
}

std::string Findings::AsPage(const Timeline& timeline) const {
  report::Page page(measured ? "Spillway run" : "Spillway simulation");
  page.AddParagraph(Heading(*this));
  page.Add(CostChart(*this));
  page.Add(PolicyTable(*this));
  for (const std::string& note : notes) page.AddParagraph(note);
  if (scenario.traces.size() > 1) page.Add(ServiceTable(*this));
  for (size_t service = 0; service < scenario.traces.size(); ++service) {
    page.AddHeading(std::format("{} under {}", scenario.NameOf(service), chosen.policy));
    for (const report::Chart& chart : timeline.ChartsOf(service)) page.Add(chart);
  }
  page.Add(timeline.Nodes());
  return page.Html();
}

}  // namespace spillway::simulator
