#include <spdlog/spdlog.h>

#include <iostream>
#include <map>

#include "cli/commands.h"
#include "cli/completion.h"
#include "cli/logging.h"
#include "lib/text/text_file.h"

namespace spillway {
namespace {

constexpr const char* kExamples = R"(Examples:
  spillway simulate -f service.yaml --trace requests.csv --compare
  spillway convert deployment/embed --objective 300ms --pool c6i-large
  spillway COMMAND --help)";

// Leaves the examples' lines as they are written.
class Help final : public CLI::Formatter {
 public:
  Help() { enable_footer_formatting(false); }
  std::string make_footer(const CLI::App* command) const override {
    return "\n" + command->get_footer() + "\n";
  }
};

// A message may quote a user's file, which can be of any length and hold codes that drive the terminal.
void Complain(std::string_view message) {
  constexpr size_t kEndLength = 1000;
  if (message.size() <= 2 * kEndLength) {
    std::cerr << "spillway: " << Printable(message) << '\n';
  } else {
    std::cerr << "spillway: " << Printable(message.substr(0, kEndLength)) << " ... "
              << Printable(message.substr(message.size() - kEndLength)) << '\n';
  }
}

// The words to complete, if a shell or kubectl asks for that.
std::optional<std::vector<std::string>> WordsToComplete(std::span<char*> arguments) {
  if (std::string_view(arguments[0]).ends_with("kubectl_complete-spillway"))
    return std::vector<std::string>(arguments.begin() + 1, arguments.end());
  if (arguments.size() > 1 && std::string_view(arguments[1]) == "__complete")
    return std::vector<std::string>(arguments.begin() + 2, arguments.end());
  return std::nullopt;
}

int Main(int argc, char** argv) {
  CLI::App app{"Runs ML inference at the lowest cost that keeps a declared p99.", "spillway"};
  app.set_version_flag("--version", SPILLWAY_VERSION);
  app.require_subcommand(1);
  app.footer(kExamples);
  app.formatter(std::make_shared<Help>());

  const std::map<std::string, Run (*)(CLI::App&)> commands = {
      {"completion", DefineCompletion},
      {"convert", DefineConvert},
      {"cost", DefineCost},
      {"explain", DefineExplain},
      {"gateway", DefineGateway},
      {"history", DefineHistory},
      {"load", DefineLoad},
      {"operator", DefineOperator},
      {"pools", DefinePools},
      {"profile", DefineProfile},
      {"report", DefineReport},
      {"simulate", DefineSimulate},
  };
  std::map<std::string, Run> runs;
  for (const auto& [name, define] : commands) runs[name] = define(*app.add_subcommand(name));
  if (const auto words = WordsToComplete({argv, argv + argc})) {
    std::cout << Complete(app, *words);
    return 0;
  }
  CLI11_PARSE(app, argc, argv);

  StartLogging();
  const std::string name = app.get_subcommands().front()->get_name();
  Result<> outcome = runs.at(name)();
  if (outcome.ok() && !std::cout.flush()) outcome = Fail("could not write all of the output");
  if (outcome.ok()) return 0;
  if (name == "operator" || name == "gateway") {
    spdlog::critical("{}", outcome.error().message);
  } else {
    Complain(outcome.error().message);
  }
  return 1;
}

}  // namespace
}  // namespace spillway

int main(int argc, char** argv) try { return spillway::Main(argc, argv); } catch (const std::bad_alloc&) {
  std::cerr << "spillway: ran out of memory\n";
  return 1;
} catch (const std::exception& error) {
  spillway::Complain(error.what());
  return 1;
}
