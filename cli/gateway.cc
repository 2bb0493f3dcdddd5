#include "cli/allocator.h"
#include "cli/commands.h"
#include "gateway/run.h"
#include "lib/api/seats.h"

namespace spillway {

Run DefineGateway(CLI::App& command) {
  const auto options = std::make_shared<gateway::RunOptions>();
  command.description("Serve InferenceServices' requests. The operator runs this in each gateway pod");
  command.footer(R"(Example:
  spillway gateway --address "$POD_IP" --namespace search --service embed --pod "$POD_NAME")");
  command.add_option("--address", options->address, "The IP address to listen on")->required();
  command
      .add_option("--seats", options->seats,
                  "The threads that may dispatch; other gateways read this flag in the pod's spec")
      ->check(CLI::Range(1, kMaxSeatsInPod));
  command.add_option("--namespace", options->ns, "The service's namespace")->required();
  CLI::Option* service = command.add_option("--service", options->service, "The InferenceService's name");
  command.add_option("--shared", options->set, "A shared set of gateways, whose services' statuses name it")
      ->excludes(service);
  command.add_option("--pod", options->pod, "The name of this gateway's own pod")->required();
  command.add_option("--api-keys", options->api_keys,
                     "The folder where the Secret of gateway.apiKeys is mounted");
  return [options]() -> Result<> {
    if (options->service.empty() && options->set.empty()) return Fail("give --service or --shared");
    UseFastAllocator();
    return gateway::Run(*options);
  };
}

}  // namespace spillway
