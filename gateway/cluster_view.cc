#include "gateway/cluster_view.h"

#include <algorithm>

#include "lib/api/names.h"
#include "lib/api/seats.h"
#include "lib/kube/conditions.h"
#include "lib/text/url.h"

namespace spillway::gateway {
namespace {

// How long a gateway that lacks a newly named Secret goes on without it. New pods come far sooner unless they
// are stuck, and the service must not then stay open for ever.
constexpr Seconds kAwaitsReplacement = 5min;

std::string AddressOf(const Pod& pod, int port) { return Url{.host = pod.ip, .port = port}.Authority(); }

// Clients reach all pods alike, so each pod's first seat dispatches before any pod's second. The oldest pod
// comes first, since a rollout or a shrink takes it last.
void ListSeats(std::vector<Pod> pods, int port, Routing& routing) {
  std::erase_if(pods, [](const Pod& pod) { return !pod.is_gateway || pod.ip.empty(); });
  std::ranges::sort(pods, {}, [](const Pod& pod) { return std::tie(pod.created, pod.name); });
  for (int seat = 0; seat < kMaxSeatsInPod; ++seat) {
    for (const Pod& pod : pods) {
      if (seat >= pod.seats) continue;
      const Peer& peer =
          routing.peers.emplace_back(SeatName(pod.name, seat), seat, AddressOf(pod, port), pod.uid);
      routing.routes.gateways[peer.name] = pod.serving;
      if (pod.serving) routing.candidates.push_back(peer);
    }
  }
}

}  // namespace

Pod ReadPod(const Json& pod) {
  const auto labels = At(pod, "/metadata").value("labels", Labels());
  const bool deleting = !At(pod, "/metadata/deletionTimestamp").is_null();
  const std::string phase = TextAt(pod, "/status/phase");
  // A pod that has ended keeps its address in its status, though another may have it by now.
  const std::string ip = phase == "Succeeded" || phase == "Failed" ? "" : TextAt(pod, "/status/podIP");

  return {.name = TextAt(pod, "/metadata/name"),
          .uid = TextAt(pod, "/metadata/uid"),
          .created = TextAt(pod, "/metadata/creationTimestamp"),
          .ip = ip,
          .service = labels.contains(kServiceLabel) ? labels.at(kServiceLabel) : "",
          .group = labels.contains(kGroupLabel) ? labels.at(kGroupLabel) : "",
          .is_gateway = Matches({{kRoleLabel, "gateway"}}, labels),
          .seats = SeatsIn(At(pod, "/spec")),
          .deleting = deleting,
          .serving = !ip.empty() && !deleting && kube::IsTrue(At(pod, "/status/conditions"), "Ready")};
}

Result<> ServiceView::Update(const Json& service, TimePoint now) {
  // SpendingIn makes a new account each time for a status that has none, so such a status is read only until
  // there is a plan.
  if (!plan_ || !At(service, "/status/spending").is_null())
    spending_ = SpendingIn(At(service, "/status"), now);
  Result<InferenceService> spec = ParseInferenceService(service);
  if (spec.ok()) {
    FollowKeys(spec->gateway.api_keys, now);
    spec_ = *spec;
  }
  if (const Json& status = At(service, "/status/plan"); !status.is_null()) {
    Result<Plan> plan = ParsePlan(status);
    if (!plan.ok()) return plan.error();
    plan_ = *std::move(plan);
    for (const Group& group : plan_->ServingGroups()) ports_[group.name] = group.port;
  }
  return spec.ok() ? Result<>() : spec.error();
}

void ServiceView::FollowKeys(const std::string& secret, TimePoint now) {
  // A gateway that has only just started knows of nothing earlier to go by.
  if (!spec_ || secret.empty() || is_mounted_(secret)) {
    mounted_keys_ = secret;
    keys_due_ = kNever;
  } else {
    keys_due_ = std::min<TimePoint>(keys_due_, now + kAwaitsReplacement);
  }
}

std::optional<Routing> ServiceView::RoutingFor(const std::vector<Pod>& pods, std::string_view self, int port,
                                               TimePoint now) const {
  if (!spec_ || !plan_) return std::nullopt;
  InferenceService spec = *spec_;
  if (now < keys_due_) spec.gateway.api_keys = mounted_keys_;
  Routing routing{.protocol = spec.slo.CountsTokens() ? &protocols::LanguageModels()
                                                      : &protocols::ProtocolNamed(spec.protocol),
                  .model_name = spec.model_name,
                  .adapters = spec.adapters,
                  .settings = spec.gateway,
                  .routes = RoutesOf(spec, *plan_),
                  .is_recommending = spec.mode == Mode::kRecommend};
  Routes& routes = routing.routes;
  routes.spending = spending_;
  routing.node_wires = Wires::kNone;
  for (const Group& group : routes.plan.groups) routing.node_wires = routing.node_wires | group.wires();
  for (const Variant& variant : spec.variants) {
    if (!variant.pools.empty())
      routing.node_wires = routing.node_wires | WiresAt(variant.port, variant.grpc_port);
  }
  for (const Pod& pod : pods) {
    // A gateway's pass is its pod's UID. Reading that takes access to the namespace, which clients lack.
    if (pod.name == self) routing.pass = pod.uid;
    if (pod.is_gateway || pod.ip.empty()) continue;
    if (const auto theirs = ports_.find(pod.group); theirs != ports_.end()) {
      if (pod.serving && routes.plan.FindGroup(pod.group) != nullptr) {
        routes.replicas[pod.group].push_back(AddressOf(pod, theirs->second));
      } else if (pod.serving || pod.deleting) {
        routes.stopping.insert(AddressOf(pod, theirs->second));
      }
    }
  }
  ListSeats(pods, port, routing);

  return routing;
}

}  // namespace spillway::gateway
