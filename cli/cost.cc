#include <iostream>

#include "cli/bill_flags.h"
#include "cli/cluster_flags.h"
#include "cli/commands.h"
#include "cli/flags.h"
#include "controllers/cost/cost_store.h"
#include "controllers/objects.h"
#include "controllers/service/history_object.h"
#include "simulator/bill/statement.h"

namespace spillway {
namespace {

using simulator::Statement;
using Replays = std::map<CostRecord::Name, simulator::HpaReplay>;

enum class Format : uint8_t { kTable, kJson, kCsv };

struct Flags : BillFlags {
  kube::ClusterChoice cluster;
  TimePoint until = std::chrono::system_clock::now() + 1h;
  Statement::Grouping grouping = *Statement::ParseGrouping("service");
  Format format = Format::kTable;
};

// Holds one history at a time, since a large cluster's take hundreds of megabytes.
Result<Replays> ReplayHpas(kube::Client& client, const Flags& flags, const Manifests& manifests,
                           int64_t from) {
  std::map<std::string, ServiceObject> services;
  Result<std::string> listed = client.ForEach(kube::kInferenceServices.Collection(), [&](const Json& object) {
    services.emplace(kube::KeyOf(object), TrimService(object).value());
  });
  Replays replays;
  const auto replay = [&](const Json& object) {
    const auto service = services.find(kube::KeyOf(object));
    const Result<TrafficHistory> history = ParseHistory(At(object, "/spec"));
    if (service == services.end() || !service->second.spec.ok() || !history.ok()) return;
    const InferenceService& spec = *service->second.spec;
    if (auto nodes =
            simulator::ReplayHpa(flags.hpa, spec, manifests, service->second.plan.tokens, *history, from))
      replays.emplace(CostRecord::Name{.ns = spec.ns, .name = spec.name}, *std::move(nodes));
  };
  if (listed.ok()) listed = client.ForEach(kube::kTrafficHistories.Collection(), replay);
  return listed.ok() ? Result(std::move(replays)) : listed.error();
}

Result<> RunCost(const Flags& flags) {
  if (flags.since >= flags.until) return Fail("--since must be before --until, and not in the future");
  const Result<kube::Config> config = flags.cluster.Load();
  if (!config.ok()) return config.error();
  kube::Client client(*config);
  const Result<std::vector<CostRecord>> records = ReadCostRecords(client, flags.since, flags.until);
  if (!records.ok()) return records.error();
  if (records->empty())
    return Fail("no cost is on record for that time; the operator stores it once a minute");
  const Result<Manifests> manifests = FetchPoolsAndProfiles(client, "");
  const Result<Replays> replays = manifests.ok()
                                      ? ReplayHpas(client, flags, *manifests, MinuteOf(records->front().from))
                                      : manifests.error();
  if (!replays.ok()) return replays.error();

  const Statement statement(*records, flags.grouping, flags.hpa, *replays, manifests->pools);
  if (flags.format == Format::kJson) {
    std::cout << Dump(statement.AsJson()) << '\n';
  } else {
    std::cout << (flags.format == Format::kCsv ? statement.AsCsv() : statement.AsText());
  }
  return {};
}

}  // namespace

Run DefineCost(CLI::App& command) {
  const auto flags = std::make_shared<Flags>();
  command.description("Print what each service, namespace or team has cost, and saved");
  command.footer(R"(Examples:
  spillway cost --since 7d --by label:team
  spillway cost --since 2027-02-01 --until 2027-03-01 --by namespace -o csv > february.csv)");
  flags->AddTo(command);
  AddParsed(command, "--until", flags->until, ParseMoment, "A date, or how long ago; default: now")
      ->type_name("WHEN");
  AddParsed(command, "--by", flags->grouping, Statement::ParseGrouping,
            "service, namespace, or a label of the services, as in label:team; default: service")
      ->type_name("GROUPING");
  AddChoice(command, "-o,--format", flags->format,
            {{"table", Format::kTable}, {"json", Format::kJson}, {"csv", Format::kCsv}},
            "How to print the result");
  AddClusterFlags(command, flags->cluster);
  return [flags] { return RunCost(*flags); };
}

}  // namespace spillway
