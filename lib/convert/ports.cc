#include "lib/convert/ports.h"

#include <algorithm>

#include "lib/api/inference_service.h"
#include "lib/convert/pods.h"
#include "lib/convert/servers.h"
#include "lib/text/text_file.h"

namespace spillway::convert {
namespace {

// A port that may be the model server's.
struct Port {
  int number = 0;
  std::string container;  // Empty if none declares it.
  Json named;             // The Service's port, or else the container's.
  bool is_grpc = false;   // Whether either is named so, or the server has it for that.

  [[nodiscard]] bool IsForMetrics() const {
    return TextAt(named, "/name").find("metrics") != std::string::npos;
  }
  [[nodiscard]] bool SaysHttp() const {
    const std::string name = TextAt(named, "/name");
    return name.starts_with("http") && !name.starts_with("https") && !IsForMetrics();
  }
};

int NumberOf(const Json& port, std::string_view pointer) { return static_cast<int>(NumberAt(port, pointer)); }

// The ports that the pod declares, its native sidecars' too.
std::vector<Port> DeclaredPorts(const Json& pod) {
  std::vector<Port> ports;
  const auto add = [&](const Json& container) {
    for (const Json& port : At(container, "/ports"))
      ports.push_back({NumberOf(port, "/containerPort"), TextAt(container, "/name"), port, IsGrpc(port)});
  };
  std::ranges::for_each(At(pod, "/spec/containers"), add);
  for (const Json& container : At(pod, "/spec/initContainers")) {
    if (At(container, "/restartPolicy") == "Always") add(container);
  }
  return ports;
}

// A container whose image or command line shows it to be a model server.
struct Found {
  std::string container;
  Server server;

  [[nodiscard]] bool MayHave(const Port& port) const {
    return port.container.empty() || port.container == container;
  }
};

// The one that `chosen` names, or else the pod's only one.
std::optional<Found> FindServer(const Json& pod, const Neighbours& neighbours, const std::string& chosen) {
  std::vector<Found> found;
  for (const Json& container : At(pod, "/spec/containers")) {
    Found each{TextAt(container, "/name"), ReadServer(neighbours.WithVariables(container))};
    if (each.container == chosen) return each;
    const Server& server = each.server;
    if (server.port > 0 || !server.name.empty() || !server.protocol.empty()) found.push_back(std::move(each));
  }
  return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
}

// The pod's port that a Service's port leads to. Its number is 0 if there is none of that name.
Port Behind(const Json& port, const std::vector<Port>& declared) {
  const Json& target = At(port, port.contains("targetPort") ? "/targetPort" : "/port");
  const auto found = std::ranges::find_if(
      declared, [&](const Port& each) { return target == each.number || target == At(each.named, "/name"); });
  if (found == declared.end()) return {NumberOf(target, ""), "", port, IsGrpc(port)};
  return {found->number, found->container, port, IsGrpc(port) || found->is_grpc};
}

// The ports that the Services lead to, or else all that are declared.
std::vector<Port> Candidates(const std::vector<Port>& declared, const std::vector<Json>& services) {
  std::vector<Port> ports;
  for (const Json& service : services) {
    for (const Json& port : At(service, "/spec/ports")) {
      Port behind = Behind(port, declared);
      if (behind.number > 0 && std::ranges::count(ports, behind.number, &Port::number) == 0)
        ports.push_back(std::move(behind));
    }
  }
  return ports.empty() ? declared : ports;
}

// A port's name is believed over what its server usually does.
Port Marked(Port port, const std::optional<Found>& found) {
  port.is_grpc = port.is_grpc || (found && found->MayHave(port) && port.number == found->server.grpc_port &&
                                  !port.SaysHttp());
  return port;
}

// Narrows `ports` to the one that serves the model, or else to none. Another container's port may be a
// proxy's, which checks callers, or that of something unrelated, so only the user can choose between it and
// the server's.
void Narrow(std::vector<Port>& ports, const std::optional<Found>& found) {
  const auto is_servers = [&](const Port& port) { return found && found->MayHave(port); };
  const auto is_own = [&](const Port& port) { return is_servers(port) && port.number == found->server.port; };
  const auto keep_only = [&](const auto& wanted) {
    const bool is_one = std::ranges::count_if(ports, wanted) == 1;
    if (is_one) std::erase_if(ports, std::not_fn(wanted));
    return is_one;
  };
  const bool has_own = std::ranges::any_of(ports, is_own);
  const auto is_others_http = [&](const Port& port) { return !is_servers(port) && port.SaysHttp(); };
  const auto is_named_http = [](const Port& port) { return At(port.named, "/name") == "http"; };
  if (has_own && std::ranges::any_of(ports, is_others_http)) return ports.clear();
  if (keep_only(is_named_http)) return;
  if (std::ranges::all_of(ports, is_servers) && keep_only(is_own)) return;
  if (!keep_only(std::mem_fn(&Port::SaysHttp))) ports.clear();
}

Result<Port> ChoosePort(std::vector<Port> ports, const std::optional<Found>& found, const Options& options) {
  if (ports.empty() && found && found->server.port > 0) return Port{found->server.port, found->container};
  if (ports.empty()) return Fail("it lists no port; give the model server's with --port");
  std::vector<std::string> numbers;
  numbers.reserve(ports.size());
  for (const Port& port : ports) numbers.push_back(std::to_string(port.number));
  const auto is_grpc = [](const Port& port) { return port.is_grpc; };
  if (std::ranges::any_of(ports, [](const Port& port) { return !port.is_grpc && !port.IsForMetrics(); })) {
    std::erase_if(ports, is_grpc);
  } else if (std::ranges::any_of(ports, is_grpc)) {
    std::erase_if(ports, std::not_fn(is_grpc));
  }
  if (!options.container.empty() && std::ranges::count(ports, options.container, &Port::container) > 0)
    std::erase_if(ports, [&](const Port& port) { return port.container != options.container; });
  if (ports.size() > 1) Narrow(ports, found);
  if (ports.size() != 1) return Fail("say with --port which of {} serves the model", Join(numbers, ", "));
  return ports.front();
}

bool IsProxy(const Json& container) {
  constexpr auto kSigns = std::to_array<std::string_view>({"proxy", "nginx", "envoy", "caddy", "traefik"});
  const std::string names = Lowercase(TextAt(container, "/name") + ' ' + TextAt(container, "/image"));
  return std::ranges::any_of(kSigns,
                             [&](std::string_view sign) { return names.find(sign) != std::string::npos; });
}

// The container that serves what comes to `port`. A proxy passes it on to the server, while an application
// that has a server beside it is itself what clients call.
std::string ContainerOf(const Json& pod, const Port& port, const std::optional<Found>& found,
                        const Options& options, Original& original) {
  const Json& owner = Named(At(pod, "/spec/containers"), port.container);
  if (!found) return TextAt(owner, "/name");
  if (owner.is_null() || found->MayHave(port) || IsProxy(owner)) return found->container;
  if (options.container.empty()) {
    original.Check(
        std::format("port {} is that of container {}; if that only passes requests on, give --container {}",
                    port.number, port.container, found->container));
  }
  return port.container;
}

std::vector<Json> ServicesOf(const Json& pod, const Neighbours& neighbours) {
  std::vector<Json> services;
  for (const auto& [object, selector] : neighbours.ThatSelect(pod)) {
    if (kService.Has(object)) services.push_back(object);
  }
  return services;
}

void ReadService(Original service, const std::vector<Port>& declared, Workload& workload) {
  for (const Json& port : service.Take("/spec/ports")) {
    const bool is_first = At(workload.spec, "/service/port").is_null();
    const int behind = Behind(port, declared).number;
    if (is_first && behind == workload.port && behind != workload.grpc_port) {
      workload.spec["service"]["port"] = At(port, "/port");
    } else if (behind == workload.grpc_port && behind > 0 &&
               At(workload.spec, "/service/grpcPort").is_null()) {
      workload.spec["service"]["grpcPort"] = At(port, "/port");
    } else {
      service.Drop(std::format("port {}", NumberOf(port, "/port")),
                   "the gateway has ports only for the model");
    }
  }
  // The API server fills these in.
  if (service.Peek("/spec/clusterIP") != "None") service.Take("/spec/clusterIP");
  service.TakeEach("/spec", {"selector", "clusterIPs", "ipFamilies"});
  service.TakeDefaults("/spec", {{"type", "ClusterIP"},
                                 {"sessionAffinity", "None"},
                                 {"ipFamilyPolicy", "SingleStack"},
                                 {"internalTrafficPolicy", "Cluster"},
                                 {"externalTrafficPolicy", "Cluster"},
                                 {"allocateLoadBalancerNodePorts", true}});
  service.DropRest("/spec", {{"type", "the gateway's Service is a ClusterIP; put your own in front of it"},
                             {"clusterIP", "clients reach the gateway, and not each replica"},
                             {"sessionAffinity", "any replica may answer any request"}});
  service.DropMetadata();
  service.DropRest("");
}

}  // namespace

Result<> ReadPorts(Original& original, const Neighbours& neighbours, const Options& options,
                   Workload& workload) {
  const std::vector<Port> declared = DeclaredPorts(workload.pod);
  const std::vector<Json> services = ServicesOf(workload.pod, neighbours);
  const std::optional<Found> found = FindServer(workload.pod, neighbours, options.container);
  std::vector<Port> others = Candidates(declared, services);
  for (Port& each : others) each = Marked(each, found);
  const Result<Port> port = options.port > 0 ? Marked(Behind({{"port", options.port}}, declared), found)
                                             : ChoosePort(others, found, options);
  if (!port.ok()) return port.error();
  workload.port = port->number;
  workload.container = ContainerOf(workload.pod, *port, found, options, original);
  others.insert(others.begin(), *port);
  const auto grpc = std::ranges::find_if(
      others, [&](const Port& each) { return each.is_grpc && each.container == port->container; });
  if (grpc != others.end()) workload.grpc_port = grpc->number;
  for (const Json& service : services) ReadService(original.Beside(service), declared, workload);
  // The first port takes gRPC too, and by default it is 80.
  const Json& service = At(workload.spec, "/service");
  if (service.contains("grpcPort") &&
      service["grpcPort"] == service.value("port", Json(ServiceSettings().port)))
    workload.spec["service"].erase("grpcPort");
  return {};
}

}  // namespace spillway::convert
