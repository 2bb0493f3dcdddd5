#include <iostream>

#include "cli/cluster_flags.h"
#include "cli/commands.h"
#include "cli/flags.h"
#include "lib/api/inference_service.h"
#include "lib/kube/client.h"
#include "lib/report/table.h"
#include "planner/forecast/prospect.h"

namespace spillway {
namespace {

// The text at `pointer`, made safe to print. A status quotes the spec and the API server, so it may hold
// terminal control codes.
std::string Words(const Json& object, std::string_view pointer) { return Printable(TextAt(object, pointer)); }

std::string Dollars(const Json& object, std::string_view pointer) {
  return At(object, pointer).is_number() ? ShowDollars(NumberAt(object, pointer)) : "";
}

std::string Overview(const Json& service) {
  const Json& status = At(service, "/status");
  Table table;
  const std::string window = Words(service, "/spec/slo/window");
  const auto times = [](const Json& object, std::string_view first) {
    if (!object.contains("perToken")) return Words(object, "/latency");
    return std::format("{} to the first token and {} for each later one", Words(object, first),
                       Words(object, "/perToken"));
  };
  table.Add({"Objective", std::format("{:g}% within {}, over {}", NumberAt(service, "/spec/slo/percentile"),
                                      times(At(service, "/spec/slo"), "/firstToken"),
                                      window.empty() ? FormatPeriod(Objective().window) : window)});
  if (status.contains("forecast")) {
    const double left = NumberAt(status, "/forecast/allowanceLeft");
    table.Add({"Allowance", left >= 0 ? std::format("{:.0f}% of the allowed misses are left", 100 * left)
                                      : std::format("Spent {:.1f} times over", 1 - left)});
  }
  table.Add({"Mode", Words(service, "/spec/mode")});
  if (status.contains("plan")) {
    table.Add({"Plan", Words(status, "/plan/summary")});
    table.Add({"Last change", Words(status, "/plan/reason") + ": " + Words(status, "/plan/message")});
  }
  if (const Json& seen = At(status, "/observed"); NumberAt(seen, "/requestsPerSecond") > 0) {
    table.Add(
        {"Observed", std::format("{} requests/s, p{:g} {}, {} in time, {} spilled, {}/h",
                                 ShowNumber(NumberAt(seen, "/requestsPerSecond")),
                                 NumberAt(service, "/spec/slo/percentile"), times(seen, "/latency"),
                                 ShowShare(NumberAt(seen, "/inTime")), ShowShare(NumberAt(seen, "/spilled")),
                                 Dollars(seen, "/costPerHour"))});
  }
  if (const Json& mix = At(status, "/plan/tokens"); !mix.is_null()) {
    table.Add({"Tokens", std::format("{}/s in and {}/s out. A row is a request, planned at {} in, {:.0f}% of "
                                     "them cached, and {} out.",
                                     ShowCount(NumberAt(status, "/observed/inputTokensPerSecond")),
                                     ShowCount(NumberAt(status, "/observed/outputTokensPerSecond")),
                                     ShowCount(NumberAt(mix, "/input")), 100 * NumberAt(mix, "/cached"),
                                     ShowCount(NumberAt(mix, "/output")))});
  }
  for (const Json& condition : At(status, "/conditions")) {
    if (TextAt(condition, "/status") == "True") continue;
    table.Add({"Not " + Words(condition, "/type"),
               Words(condition, "/reason") + ": " + Words(condition, "/message")});
  }
  return table.Text();
}

std::string Forecast(const Json& forecast) {
  if (forecast.is_null()) return "";
  const auto rate = [&](const std::string& pointer) {
    return At(forecast, pointer).is_number() ? ShowNumber(NumberAt(forecast, pointer)) : "";
  };
  Table table({"Rows/s", "Low (5%)", "Forecast", "High (95%)", "Came"});
  table.Add({"At " + Words(forecast, "/at"), rate("/due/low"), rate("/due/middle"), rate("/due/high"),
             rate("/came")});
  table.Add(
      {Words(forecast, "/lead") + " later", rate("/ahead/low"), rate("/ahead/middle"), rate("/ahead/high")});
  std::string text = std::format("\nForecast, from {} of history\n{}",
                                 ShowDuration(1min * NumberAt(forecast, "/historyMinutes")), table.Text());
  if (At(forecast, "/scheduled") == true) text += "spec.schedule has raised it.\n";
  if (forecast.contains("surgePeriod"))
    text += std::format("A surge that recurs every {} may be due.\n", Words(forecast, "/surgePeriod"));
  return text;
}

std::string Recommendation(const Json& advice) {
  if (advice.is_null()) return "";
  Table table({"", "$/h now", "$ in " + ShowDuration(Seconds(NumberAt(advice, "/watchedSeconds")))});
  table.Add({"Your Deployment", Dollars(advice, "/targetCostPerHour"), Dollars(advice, "/targetCost")});
  table.Add({"Spillway, with " + Words(advice, "/summary"), Dollars(advice, "/costPerHour"),
             Dollars(advice, "/cost")});
  const double theirs = NumberAt(advice, "/targetCost");
  const double saved = theirs - NumberAt(advice, "/cost");
  const std::string verdict =
      theirs == 0 ? ""
                  : std::format("It would have {} {}, or {:.0f}%.\n", saved < 0 ? "cost more, by" : "saved",
                                ShowDollars(std::abs(saved)), 100 * std::abs(saved) / theirs);
  return "\nWhat Spillway would have run\n" + table.Text() + verdict;
}

std::string Choices(const Json& explanation) {
  Table table({"Fleet", "$/h", "Why it lost"});
  table.Add({Words(explanation, "/fleet"), Dollars(explanation, "/costPerHour"), "Chosen."});
  for (const Json& rival : At(explanation, "/runnersUp"))
    table.Add({Words(rival, "/fleet"), Dollars(rival, "/costPerHour"), Words(rival, "/reason")});
  const Seconds window(NumberAt(explanation, "/windowSeconds"));
  return std::format(
      "\nPrices of nodes and spill, for {} traffic at a mean of {} rows/s with room for {}\n{}",
      At(explanation, "/forForecast") == true ? "the forecast" : ShowDuration(window) + " of",
      ShowNumber(NumberAt(explanation, "/meanRowsPerSecond")),
      ShowNumber(NumberAt(explanation, "/requiredRowsPerSecond")), table.Text());
}

std::string WhatIfs(const Json& explanation) {
  Table table({"With", "Saving $/h", "Fleet"});
  for (const Json& edit : At(explanation, "/whatIf")) {
    const double saving = NumberAt(edit, "/savingPerHour");
    // A saving can be negative: a looser objective may make capacity worth buying that was too slow before.
    const std::string shown = saving < 0 ? "-" + ShowDollars(-saving) : ShowDollars(saving);
    table.Add({Words(edit, "/change"), shown, Words(edit, "/fleet")});
  }
  return "\nIf you asked for less\n" + table.Text();
}

std::string Unused(const Json& explanation) {
  std::string text;
  for (const Json& message : At(explanation, "/unused")) text += Words(message, "") + "\n";
  return text.empty() ? "" : "\nNot used, or not profiled\n" + text;
}

struct Flags {
  kube::ClusterChoice cluster;
  std::string name;
  bool json = false;
};

Result<> RunExplain(const Flags& flags) {
  const Result<kube::Config> config = flags.cluster.Load();
  if (!config.ok()) return config.error();
  kube::Client client(*config);
  const Result<std::string> path = client.PathOf(kApiVersion, "InferenceService", config->ns, flags.name);
  const Result<Json> service = path.ok() ? client.Get(*path) : path.error();
  if (!service.ok()) return Fail("{} in namespace {}: {}", flags.name, config->ns, service.error().message);
  const Json& status = At(*service, "/status");
  if (!status.contains("conditions"))
    return Fail("{} has no status yet; see that the operator runs, and watches {}", flags.name, config->ns);
  if (flags.json) {
    std::cout << status.dump(2) << '\n';
    return {};
  }

  std::cout << Overview(*service) << Forecast(At(status, "/forecast"))
            << Recommendation(At(status, "/recommendation"));
  const Json& explanation = At(status, "/explanation");
  if (NumberAt(explanation, "/windowSeconds") > 0) {
    std::cout << Choices(explanation) << WhatIfs(explanation);
  } else {
    std::cout << "\nThere are no prices to compare yet. They come within a minute of the first traffic.\n";
  }
  std::cout << Unused(explanation);
  if (NumberAt(status, "/observedGeneration") != NumberAt(*service, "/metadata/generation"))
    std::cout << "\nThe operator has not yet seen the latest edit.\n";
  return {};
}

}  // namespace

Run DefineExplain(CLI::App& command) {
  const auto flags = std::make_shared<Flags>();
  command.description("Show a service's plan, what it beat, and what asking for less would save");
  AddText(command, "name", flags->name, "NAME", "An InferenceService")->required();
  AddClusterAndNamespaceFlags(command, flags->cluster);
  AddFormat(command, flags->json);
  command.footer(R"(Examples:
  kubectl spillway explain embed
  spillway explain embed -n search --context production)");
  return [flags] { return RunExplain(*flags); };
}

}  // namespace spillway
