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

void ClusterFlags::AddTo(CLI::App& command) {
  AddWithoutNamespaceTo(command);
  AddParsed(command, "-n,--namespace", ns, ParseNamespace, "Default: the context's")
      ->type_name("NAME")
      ->group(kHeading);
}

void ClusterFlags::AddWithoutNamespaceTo(CLI::App& command) {
  InGroup(kHeading,
          {command.add_option("--kubeconfig", kubeconfig, "Default: $KUBECONFIG, or ~/.kube/config")
               ->type_name("FILE")
               ->check(CLI::Validator(CLI::ExistingFile).description("")),
           command.add_option("--context", context, "Default: the current one")->type_name("NAME")});
}

Result<kube::Config> ClusterFlags::Load() const {
  Result<kube::Config> config =
      kubeconfig.empty() ? kube::LoadConfig(context) : kube::ReadKubeconfig(kubeconfig, context);
  if (config.ok() && !ns.empty()) config->ns = ns;
  return config;
}

}  // namespace spillway
