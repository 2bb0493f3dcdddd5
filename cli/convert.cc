#include <iostream>

#include "cli/cluster_flags.h"
#include "cli/commands.h"
#include "cli/flags.h"
#include "cli/objective_flags.h"
#include "lib/convert/convert.h"

namespace spillway::convert {
namespace {

void AddObjective(CLI::App& command, Options& options) {
  const auto [latency, first_token, per_token] =
      AddObjectiveFlags(command, options.objective, "The latency to keep; it or the next two are required");
  InGroup(
      "What the original does not say",
      {latency, first_token, per_token,
       command
           .add_option("--percentile", options.percentile, "Of the requests that must keep it; default: 99")
           ->type_name("NUMBER"),
       AddList(command, "--pool", options.pools, "NAME",
               "The CapacityPool that its pods run on; required. Repeat to allow others"),
       AddChoice(command, "--mode", options.manage, {{"Recommend", false}, {"Manage", true}},
                 "Recommend, the default, starts no replica and changes nothing of yours")});
}

void AddOverrides(CLI::App& command, Options& options) {
  InGroup(
      "When it is unclear, or should change",
      {AddText(command, "--name", options.name, "NAME", "Of the InferenceService; default: the original's"),
       AddProtocol(
           command, options.protocol,
           "What the server speaks; default: what its image, its arguments or KServe say, or else Http"),
       AddText(command, "--model", options.model, "NAME", "What clients call the model"),
       AddText(command, "--container", options.container, "NAME", "The model server's"),
       command.add_option("--port", options.port, "The pod's HTTP port")
           ->type_name("N")
           ->check(Between(1, 65'535)),
       AddText(command, "--storage-uri", options.storage_uri, "URI", "Where a KServe model is"),
       AddText(command, "--downloader-image", options.downloader_image, "IMAGE",
               "Is run with the URI and a folder; default: the ClusterStorageContainer's")});
}

}  // namespace
}  // namespace spillway::convert

namespace spillway {

Run DefineConvert(CLI::App& command) {
  const auto flags = std::make_shared<convert::Request>();
  command.description(
      "Print Spillway's equivalent of a Deployment or a KServe InferenceService. It changes nothing");
  command.footer(R"(Examples:
  spillway convert deployment/embed -n search --objective 300ms --pool c6i-large > embed.yaml
  spillway convert isvc/churn --objective 100ms --pool c6i-large --mode Manage
  spillway convert deployment/vllm --first-token 2s --per-token 100ms --pool g6e-xlarge
  helm template embed ./chart | spillway convert -f - --objective 300ms --pool c6i-large)");
  AddText(command, "object", flags->object, "deployment/NAME|isvc/NAME|llmisvc/NAME",
          "From the files, or else from the cluster");
  AddList(command, "-f,--filename", flags->files, "FILE",
          "The original, and its autoscaler, Service or runtime");
  convert::AddObjective(command, flags->options);
  convert::AddOverrides(command, flags->options);
  AddClusterAndNamespaceFlags(command, flags->cluster);
  return [flags]() -> Result<> {
    const Result<convert::Conversion> conversion = convert::Convert(*flags);
    if (!conversion.ok()) return conversion.error();
    std::cout << conversion->resources << std::flush;
    std::cerr << conversion->notes;
    return {};
  };
}

}  // namespace spillway
