// Converts a Deployment, with its autoscaler and its Services.

#include <algorithm>

#include "lib/api/inference_service.h"
#include "lib/convert/autoscalers.h"
#include "lib/convert/pods.h"
#include "lib/convert/servers.h"
#include "lib/convert/workload.h"
#include "lib/text/text_file.h"

namespace spillway::convert {
namespace {

// A port that may be the model server's.
struct Port {
  int number = 0;
  std::string container;  // Empty if none declares it.
  Json named;             // The Service's port, or else the container's.
  bool is_grpc = false;   // Whether either is named so.

  [[nodiscard]] bool IsForMetrics() const {
    return TextAt(named, "/name").find("metrics") != std::string::npos;
  }
  [[nodiscard]] bool SaysHttp() const {
    const std::string name = TextAt(named, "/name");
    return name.starts_with("http") && !name.starts_with("https") && !IsForMetrics();
  }
};

int NumberOf(const Json& port, std::string_view pointer) { return static_cast<int>(NumberAt(port, pointer)); }

std::vector<Port> DeclaredPorts(const Json& pod) {
  std::vector<Port> ports;
  for (const Json& container : At(pod, "/spec/containers")) {
    for (const Json& port : At(container, "/ports"))
      ports.push_back({NumberOf(port, "/containerPort"), TextAt(container, "/name"), port, IsGrpc(port)});
  }
  return ports;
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

// The HTTP ports that the containers' command lines give, or that their servers have by default.
std::vector<Port> ServersPorts(const Json& pod) {
  std::vector<Port> ports;
  for (const Json& container : At(pod, "/spec/containers")) {
    if (const int port = ReadServer(container).port; port > 0)
      ports.push_back({port, TextAt(container, "/name")});
  }
  return ports;
}

// The server's own among `ports`, if they are all its container's. One of another container may be a proxy's,
// which checks callers.
std::vector<Port> OwnAmong(std::vector<Port> ports, const std::vector<Port>& servers_ports) {
  if (servers_ports.size() != 1) return {};
  const Port& own = servers_ports.front();
  const auto is_others = [&](const Port& port) {
    return !port.container.empty() && port.container != own.container;
  };
  if (std::ranges::any_of(ports, is_others)) return {};
  std::erase_if(ports, [&](const Port& port) { return port.number != own.number; });
  return ports;
}

Result<Port> ChoosePort(const Json& pod, const std::vector<Json>& services, const Options& options) {
  const std::vector<Port> declared = DeclaredPorts(pod);
  if (options.port > 0) return Behind({{"port", options.port}}, declared);
  std::vector<Port> ports = Candidates(declared, services);
  if (ports.empty()) ports = ServersPorts(pod);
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
  if (ports.size() > 1) {
    const std::vector<Port> own = OwnAmong(ports, ServersPorts(pod));
    std::erase_if(ports, [](const Port& port) { return !port.SaysHttp(); });
    if (ports.size() != 1) ports = own;
  }
  if (ports.size() != 1) return Fail("say with --port which of {} serves the model", Join(numbers, ", "));
  return ports.front();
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

void ReadRollout(Original& deployment, Workload& workload) {
  if (deployment.Peek("/spec/strategy/rollingUpdate/maxUnavailable").is_number_integer())
    workload.spec["rollout"] = deployment.TakeEach("/spec/strategy/rollingUpdate", {"maxUnavailable"});
  deployment.TakeDefaults("/spec/strategy", {{"type", "RollingUpdate"}});
  deployment.TakeDefaults("/spec/strategy/rollingUpdate", {{"maxSurge", "25%"}, {"maxUnavailable", "25%"}});
  constexpr std::string_view kSurges =
      "Spillway starts a replica before it stops one; with no spare device, set rollout.maxUnavailable";
  deployment.DropRest("/spec/strategy/rollingUpdate", {{"maxSurge", kSurges}, {"maxUnavailable", kSurges}});
  deployment.DropRest("/spec/strategy", {{"type", kSurges}});
}

Result<> ReadPorts(const Original& original, const Neighbours& neighbours, const Options& options,
                   Workload& workload) {
  const std::vector<Port> declared = DeclaredPorts(workload.pod);
  const std::vector<Json> services = ServicesOf(workload.pod, neighbours);
  const Result<Port> port = ChoosePort(workload.pod, services, options);
  if (!port.ok()) return port.error();
  workload.port = port->number;
  workload.container = port->container;
  std::vector<Port> others = Candidates(declared, services);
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

}  // namespace

Result<Workload> ReadDeployment(Original& original, const Neighbours& neighbours, const Options& options) {
  if (!options.storage_uri.empty() || !options.downloader_image.empty())
    return Fail("--storage-uri and --downloader-image are only for KServe");
  if (original.Peek("/spec/template/spec/containers").empty())
    return Fail("spec.template.spec.containers: needs at least one container");
  if (original.Peek("/spec/selector").empty()) return Fail("spec.selector: is required");
  const Result<Selector> selector = SelectorOf(original.Take("/spec/selector"));
  if (!selector.ok()) return selector.error();

  Workload workload{.target = original.TakeText("/metadata/name"),
                    .selector = *selector,
                    .pod = original.Take("/spec/template"),
                    .protocol = {"Http"}};
  if (const Result<> read = ReadPorts(original, neighbours, options, workload); !read.ok())
    return read.error();
  // An autoscaler sets `replicas`, not the user.
  if (ReadAutoscalers(original, neighbours, workload)) original.Take("/spec/replicas");
  ReadRollout(original, workload);
  original.TakeDefaults("/spec", {{"revisionHistoryLimit", 10}, {"progressDeadlineSeconds", 600}});
  original.DropRest("/spec", {{"replicas", "Spillway sizes the fleet; `limits` can bound it"}});
  return workload;
}

}  // namespace spillway::convert
