#include "cli/cluster_flags.h"

#include "cli/flags.h"
#include "lib/api/fields.h"

namespace spillway {
namespace {

constexpr const char* kHeading = "The cluster";

Result<std::string> ParseNamespace(const std::string& text) {
  if (!IsName(text, 63)) return Fail("\"{}\" is not a namespace's name", text);
  return text;
}

}  // namespace

void AddClusterAndNamespaceFlags(CLI::App& command, kube::ClusterChoice& choice) {
  AddClusterFlags(command, choice);
  AddParsed(command, "-n,--namespace", choice.ns, ParseNamespace, "Default: the context's")
      ->type_name("NAME")
      ->group(kHeading);
}

void AddClusterFlags(CLI::App& command, kube::ClusterChoice& choice) {
  InGroup(kHeading,
          {command.add_option("--kubeconfig", choice.kubeconfig, "Default: $KUBECONFIG, or ~/.kube/config")
               ->type_name("FILE")
               ->check(CLI::Validator(CLI::ExistingFile).description("")),
           command.add_option("--context", choice.context, "Default: the current one")->type_name("NAME")});
}

}  // namespace spillway
