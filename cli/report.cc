#include "cli/commands.h"
#include "cli/flags.h"
#include "lib/text/save_file.h"
#include "simulator/output/real_run.h"

namespace spillway {

Run DefineReport(CLI::App& command) {
  struct Flags : simulator::RealRun {
    std::string output;
  };
  const auto flags = std::make_shared<Flags>();
  command.description("Write the simulator's page of charts for a run that really happened");
  command.footer(R"(Example:
  spillway report -f service.yaml --log requests.jsonl --fleet fleet.json --output report.html)");
  command.option_defaults()->required();
  AddList(command, "-f,--filename", flags->files, "FILE", "The InferenceService");
  AddText(command, "--log", flags->log, "FILE", "The requests, from `spillway load --log`");
  AddText(command, "--fleet", flags->fleet, "FILE", "The run's length, bill, nodes and plans, as JSON");
  AddText(command, "--output", flags->output, "FILE.html", "The page to write");
  return [flags] {
    const Result<std::string> page = PageOf(*flags);
    return page.ok() ? SaveFile(flags->output, *page) : page.error();
  };
}

}  // namespace spillway
