#include <iostream>

#include "cli/bill_flags.h"
#include "cli/cluster_flags.h"
#include "cli/commands.h"
#include "cli/flags.h"
#include "controllers/objects.h"
#include "controllers/service/history_object.h"
#include "lib/text/save_file.h"
#include "simulator/bill/service_page.h"
#include "simulator/output/real_run.h"

namespace spillway {
namespace {

struct Flags : BillFlags {
  kube::ClusterChoice cluster;
  std::string name;
  simulator::RealRun run;
  std::string output;
};

Result<std::string> PageOfService(const Flags& flags) {
  const Result<kube::Config> config = flags.cluster.Load();
  if (!config.ok()) return config.error();
  kube::Client client(*config);
  const Result<Json> object = client.Get(kube::kInferenceServices.Path(config->ns, flags.name));
  if (!object.ok()) return Fail("{} in namespace {}: {}", flags.name, config->ns, object.error().message);
  const ServiceObject service = TrimService(*object).value();
  const Result<StoredHistory> stored =
      service.spec.ok() ? ReadHistory(client, service.subject) : service.spec.error();
  if (!stored.ok()) return stored.error();

  // The comparison needs the pools, which someone with rights in one namespace cannot read.
  const int64_t from = MinuteOf(std::chrono::floor<std::chrono::hours>(flags.since));
  const Result<Manifests> manifests = FetchPoolsAndProfiles(client, config->ns);
  const auto replay = manifests.ok() ? simulator::ReplayHpa(flags.hpa, *service.spec, *manifests,
                                                            service.plan.tokens, stored->history, from)
                                     : std::nullopt;
  return simulator::ServicePage(*service.spec, stored->history, from, flags.hpa, replay);
}

Result<> RunReport(const Flags& flags) {
  const bool is_live = !flags.name.empty();
  if (!is_live && flags.run.files.empty())
    return Fail("name an InferenceService, or give -f, --log and --fleet");
  if (!is_live && flags.output.empty()) return Fail("--output is required");
  const Result<std::string> page = is_live ? PageOfService(flags) : PageOf(flags.run);
  if (!page.ok()) return page.error();
  const std::string path = flags.output.empty() ? flags.name + ".html" : flags.output;
  Result<> saved = SaveFile(path, *page);
  if (saved.ok() && flags.output.empty()) std::cout << "Wrote " << path << ".\n";
  return saved;
}

}  // namespace

Run DefineReport(CLI::App& command) {
  const auto flags = std::make_shared<Flags>();
  command.description("Write a page of charts for a live service, or for a run that was recorded");
  command.footer(R"(Examples:
  spillway report embed -n search --since 7d
  spillway report -f service.yaml --log requests.jsonl --fleet fleet.json --output report.html)");
  CLI::Option* name = AddText(command, "name", flags->name, "NAME", "An InferenceService");
  AddText(command, "--output", flags->output, "FILE.html", "The page to write; default: NAME.html");
  flags->AddTo(command);
  AddClusterAndNamespaceFlags(command, flags->cluster);
  CLI::Option* files = AddList(command, "-f,--filename", flags->run.files, "FILE", "The InferenceService");
  CLI::Option* log =
      AddText(command, "--log", flags->run.log, "FILE", "The requests, from `spillway load --log`");
  CLI::Option* fleet = AddText(command, "--fleet", flags->run.fleet, "FILE",
                               "The run's length, bill, nodes and plans, as JSON");
  files->needs(log, fleet)->excludes(name);
  log->needs(files);
  fleet->needs(files);
  InGroup("For a recorded run", {files, log, fleet});
  return [flags] { return RunReport(*flags); };
}

}  // namespace spillway
