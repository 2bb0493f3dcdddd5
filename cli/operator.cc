#include "operator/operator.h"

#include <thread>

#include "cli/commands.h"
#include "lib/net/event_loop.h"

namespace spillway {

Run DefineOperator(CLI::App& command) {
  const auto options = std::make_shared<OperatorOptions>();
  const auto set_lease = [options](const std::string& lease) {
    const size_t slash = lease.find('/');
    if (slash == std::string::npos) throw CLI::ValidationError("--lease", "must be NAMESPACE/NAME");
    options->lease_ns = lease.substr(0, slash);
    options->lease_name = lease.substr(slash + 1);
  };
  command.description("Plan and run the cluster's InferenceServices. The chart runs this");
  command.footer(R"(Example:
  spillway operator --address 127.0.0.1 --lease spillway-system/spillway --identity "$HOSTNAME" \
      --gateway-image registry.example/spillway:0.2.0 --gateway-role spillway-gateway)");
  command.add_option("--address", options->address, "The IP address for health and metrics")->required();
  command.add_option("--namespace", options->ns, "Run only this namespace's services");
  command.add_option("--gateway-image", options->gateway.image, "The image that gateways run")->required();
  command.add_option("--gateway-role", options->gateway.role, "The ClusterRole to bind for gateways")
      ->required();
  command.add_option("--gateway-pull-secret", options->gateway.pull_secrets,
                     "An image pull secret for gateways; may be repeated");
  command.add_option(
      "--cost-label", options->cost_labels,
      "A label of services to put on their pods and on the metrics of their cost; may be repeated");
  command
      .add_option_function<std::string>("--lease", set_lease,
                                        "The Lease that elects the leader, as NAMESPACE/NAME")
      ->required();
  command.add_option("--identity", options->identity, "A name that no other operator process has")
      ->required();
  return [options] {
    net::EventLoop signals;
    signals.OnTermination([&] { signals.Stop(); });
    Result<> outcome;
    std::jthread worker([&](const std::stop_token& stop) {
      outcome = RunOperator(*options, stop);
      signals.Post([&] { signals.Stop(); });
    });
    signals.Run();
    worker = {};
    return outcome;
  };
}

}  // namespace spillway
