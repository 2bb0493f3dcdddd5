#include "gateway/destination.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "lib/api/names.h"
#include "lib/net/grpc.h"
#include "lib/protocols/grpc/methods.h"
#include "lib/text/text_file.h"

namespace spillway::gateway {
namespace {

// The connect timeout is short: a pod answers in microseconds or not at all, and the request can
// still go to another.
constexpr Seconds kConnectToReplica = 1s;

std::optional<net::Function> Open(net::EventLoop& loop, const std::string& name, const net::Access& access) {
  Result<net::Function> function = net::Function::At(loop, access);
  if (function.ok()) return *std::move(function);
  spdlog::error("endpoint {}: {}", name, function.error().message);
  return std::nullopt;
}

}  // namespace

std::optional<net::Call> Destination::Send(std::string_view address, const net::RequestView& request,
                                           Seconds timeout, std::shared_ptr<net::Receiver> receiver) {
  if (function) return function->Send(request, timeout, std::move(receiver));
  auto& clients = request.carriage.is_grpc && wires == Wires::kBoth ? grpc_ports : replicas;
  const auto replica = clients.find(address);
  if (replica == clients.end()) return std::nullopt;
  return replica->second.Send(request, timeout, std::move(receiver));
}

net::Request Destination::ReadyRequest(const protocols::Protocol& protocol) const {
  if (wires != Wires::kGrpc) return {.method = "GET", .target = protocol.ReadyPath(backend.model_name)};
  return net::GrpcRequest(protocols::kModelReady, protocols::BodyThatNames(backend.model_name));
}

void Destination::HideAddress(net::Headers& answer) const {
  for (const std::string_view name : {"Location", "Content-Location"}) {
    const std::string_view given = answer.Get(name);
    const size_t slashes = given.find("//");
    if (slashes == std::string_view::npos || given.find_first_of("/?#") != slashes) continue;
    const size_t path = std::min(given.find_first_of("/?#", slashes + 2), given.size());
    const Result<Url> named = ParseUrl(std::format("http:{}", given.substr(slashes, path - slashes)));
    const auto is_named = [&](const Result<Url>& own) {
      return named.ok() && own.ok() && own->host == named->host;
    };
    std::string_view rest = given.substr(path);
    if (is_endpoint()) {
      const Result<Url> own = ParseUrl(access.url);
      if (!is_named(own) || !rest.starts_with(own->path)) continue;
      rest.remove_prefix(own->path.size());
    } else if (std::ranges::none_of(
                   replicas, [&](const auto& each) { return is_named(ParseUrl("http://" + each.first)); })) {
      continue;
    }
    // A path that starts with two slashes would be read as another host.
    std::string_view start = rest.starts_with('/') ? "" : "/";
    if (rest.starts_with("//") || rest.starts_with("/\\")) start = "/.";
    answer.Set(name, std::format("{}{}", start, rest));
  }
}

Destinations::~Destinations() {
  for (const auto& [name, destination] : by_name_) destination->merging.Close();
}

void Destinations::Add(const Routing& routing) {
  for (const Group& group : routing.routes.plan.groups) {
    Destination& destination = Update(group, {});
    destination.tariff = {.per_gb = group.price_per_gb};
    destination.wires = group.wires();
    if (std::exchange(destination.grpc_port, group.grpc_port) != group.grpc_port)
      destination.grpc_ports.clear();
    const auto addresses = routing.routes.replicas.find(group.name);
    if (addresses == routing.routes.replicas.end()) continue;
    for (const std::string& address : addresses->second) {
      Result<Url> url = ParseUrl("http://" + address);
      if (!url.ok()) continue;
      const net::ClientOptions options{.connect_timeout = kConnectToReplica};
      destination.replicas.try_emplace(address, loop_, *url, options);
      url->port = group.grpc_port;
      if (destination.wires == Wires::kBoth)
        destination.grpc_ports.try_emplace(address, loop_, *url, options);
    }
  }
  for (const PlannedEndpoint& endpoint : routing.routes.plan.endpoints) {
    Destination& destination =
        Update(endpoint, {.provider = endpoint.provider, .url = endpoint.url, .auth = endpoint.auth});
    destination.tariff = endpoint.tariff;
    destination.wires = WiresAt(endpoint.url);
    destination.adapters = endpoint.adapters;
  }
}

Destination& Destinations::Update(const Backend& backend, const net::Access& access) {
  std::shared_ptr<Destination>& destination = by_name_[backend.name];
  if (!destination || destination->access != access || destination->backend.variant != backend.variant ||
      destination->backend.revision != backend.revision) {
    const char* tier = access.url.empty() ? "vm" : "serverless";
    destination = std::make_shared<Destination>(
        Destination{.access = access,
                    .sees_credentials = access.url.empty() || access.auth.forward_credentials,
                    .label = {{kVariantHeader, backend.variant}, {kTierHeader, tier}},
                    .metrics = metrics_.ForBackend(backend.variant, Printable(backend.revision), tier)});
    if (!backend.revision.empty()) destination->label.Add(kRevisionHeader, Printable(backend.revision));
    if (!access.url.empty()) destination->function = Open(loop_, backend.name, access);
  }
  destination->backend = backend;
  return *destination;
}

void Destinations::KeepOnly(const Routes& routes) {
  const auto is_routed = [&](const std::string& name, const std::string& address) {
    if (routes.stopping.contains(address)) return true;  // It may still be sent the steps of a sequence.
    const auto addresses = routes.replicas.find(name);
    return addresses != routes.replicas.end() && routes.plan.FindGroup(name) != nullptr &&
           std::ranges::find(addresses->second, address) != addresses->second.end();
  };
  for (const auto& [name, destination] : by_name_) {
    for (auto* clients : {&destination->replicas, &destination->grpc_ports})
      std::erase_if(*clients, [&](const auto& replica) { return !is_routed(name, replica.first); });
  }
  std::erase_if(by_name_, [&](const auto& entry) {
    const bool is_gone = entry.second->replicas.empty() && routes.plan.FindGroup(entry.first) == nullptr &&
                         std::ranges::find(routes.plan.endpoints, entry.first, &PlannedEndpoint::name) ==
                             routes.plan.endpoints.end();
    if (is_gone) entry.second->merging.Close();
    return is_gone;
  });
}

Routes Destinations::WithWhatIsKnown(Routes routes) const {
  const auto limit = [&](Backend& backend) {
    backend.batch_size = Named(backend.name)->merging.AllowedRows(backend);
  };
  std::ranges::for_each(routes.plan.groups, limit);
  std::ranges::for_each(routes.plan.endpoints, limit);
  for (const Group& group : routes.plan.groups) routes.server_limits[group.name] = Named(group.name)->limits;
  return routes;
}

bool Destinations::BarMerging(const protocols::Query& query) const {
  return std::ranges::any_of(by_name_, [&](const auto& entry) { return entry.second->merging.Bars(query); });
}

double Destinations::MaxCallBytes(TimePoint now) const {
  double least = kUnlimited;
  for (const auto& [name, destination] : by_name_) {
    if (now < destination->max_call_bytes_until) least = std::min(least, destination->max_call_bytes);
  }
  return least;
}

void Destinations::ReportTroubles(Statistics& statistics) const {
  for (const auto& [name, destination] : by_name_) {
    if (destination->merging.IsStuck(destination->backend)) statistics.troubles[name].unmerged = true;
    if (destination->function && !destination->function->HasItsSecret())
      statistics.troubles[name].secret_unreadable = true;
  }
}

}  // namespace spillway::gateway
