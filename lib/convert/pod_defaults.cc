#include "lib/convert/pod_defaults.h"

#include <algorithm>

#include "lib/convert/pods.h"

namespace spillway::convert {
namespace {

void NameContainers(Json& spec) {
  int number = 0;
  const auto is_taken = [&](const std::string& name) {
    return !Named(At(spec, "/containers"), name).is_null() ||
           !Named(At(spec, "/initContainers"), name).is_null();
  };
  for (const char* list : {"containers", "initContainers"}) {
    if (!spec.contains(list)) continue;
    for (Json& container : spec[list]) {
      while (TextAt(container, "/name").empty()) {
        if (const std::string name = std::format("container-{}", ++number); !is_taken(name))
          container["name"] = name;
      }
    }
  }
}

// The port that a container answers on: `usual`, unless it lists only others.
int PortOf(const Json& container, int usual) {
  const Json& ports = At(container, "/ports");
  const auto is_usual = [&](const Json& port) { return At(port, "/containerPort") == usual; };
  return ports.empty() || std::ranges::any_of(ports, is_usual) ? usual
                                                               : ports[0].value("containerPort", usual);
}

// Gives a probe or a hook the container's port, unless it has one that leads somewhere. A cluster shows a
// missing port as 0, and Knative has names of its own for the server's.
void Aim(Json& action, const Json& container, const Workload& workload) {
  for (const std::string handler : {"httpGet", "tcpSocket", "grpc"}) {
    if (!At(action, "/" + handler).is_object()) continue;
    Json& port = action[handler]["port"];
    const std::string name = TextAt(port, "");
    if (NumberAt(port, "") > 0 || (!name.empty() && !Named(At(container, "/ports"), name).is_null()))
      continue;
    port =
        PortOf(container, handler == "grpc" && workload.grpc_port > 0 ? workload.grpc_port : workload.port);
  }
}

void FillContainer(Json& container, const Workload& workload) {
  if (container.contains("ports")) {
    for (Json& port : container["ports"]) port.emplace("containerPort", workload.port);
  }
  for (const char* key : kProbes) {
    if (!container.contains(key) || !container[key].is_object()) continue;
    Json& probe = container[key];
    if (!HasHandler(probe)) probe["tcpSocket"] = Json::object();
    Aim(probe, container, workload);
  }
  if (!At(container, "/lifecycle").is_object()) return;
  for (Json& hook : container["lifecycle"]) Aim(hook, container, workload);
}

}  // namespace

void FillPodDefaults(Workload& workload) {
  NameContainers(workload.pod["spec"]);
  for (Json& container : workload.pod["spec"]["containers"]) FillContainer(container, workload);
}

}  // namespace spillway::convert
