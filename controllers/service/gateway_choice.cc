#include "controllers/service/gateway_choice.h"

#include "controllers/service/observation.h"
#include "lib/kube/conditions.h"

namespace spillway {

GatewayChoice::GatewayChoice(const Cluster& cluster, SharedGateways& shared, const ServiceObject& object)
    : cluster_(cluster),
      shared_(shared),
      service_(object.subject),
      serving_(object.gateways.serving),
      wanted_(serving_),
      left_(object.gateways.shared),
      port_(object.gateways.port),
      is_new_(object.plan.reason.empty()),
      has_answered_(kube::IsTrue(object.conditions, "Ready")) {}

void GatewayChoice::Review(const InferenceService& service, const CapacityPools& pools) {
  const auto home = cluster_.namespaces.Find(service.ns);
  const bool wishes =
      service.gateway.shared.value_or(home && Matches({{kGatewaysLabel, "shared"}}, home->labels));
  obstacle_ = wishes ? WhyNotShared(service, pools) : "";
  wanted_ = wishes && obstacle_.empty() ? SharedSetFor(service) : "";
  if (!wanted_.empty() && port_ == 0) port_ = shared_.TakePort(service_);
  if (std::exchange(is_new_, false)) serving_ = wanted_;
  // Secrets reach a shared set only with new pods. A service that nothing serves has nothing to lose
  // meanwhile.
  if (wanted_ != serving_ && Answers(wanted_, /*needs_secrets=*/!wanted_.empty() && IsServed())) {
    left_.insert(std::exchange(serving_, wanted_));
    has_answered_ = true;
  }
  if (!has_answered_ && !serving_.empty()) has_answered_ = Answers(serving_, /*needs_secrets=*/false);
}

Pods GatewayChoice::ReadyPodsOf(const std::string& set) const {
  Pods pods = cluster_.GatewaysOf(service_.ns, set.empty() ? service_.name : LabelOfSet(set));
  std::erase_if(pods, [](const auto& pod) { return !pod->ready || pod->terminating; });
  return pods;
}

// Whether `set` has Ready pods, and each of them serves the service.
bool GatewayChoice::Answers(const std::string& set, bool needs_secrets) const {
  const auto answers = [&](const std::shared_ptr<const PodObject>& pod) {
    const Result<Statistics> statistics = AskGateway(*pod, service_.name, INT64_MAX);
    if (!statistics.ok() || !statistics->in_use) return false;
    const auto lacks_secret = [](const auto& entry) { return entry.second.secret_unreadable; };
    return !needs_secrets ||
           (!statistics->keys_unreadable && std::ranges::none_of(statistics->troubles, lacks_secret));
  };
  const Pods pods = ReadyPodsOf(set);
  return !pods.empty() && std::ranges::all_of(pods, answers);
}

Pods GatewayChoice::Gateways() const {
  Pods pods = cluster_.GatewaysOf(service_.ns, service_.name);
  if (!serving_.empty())
    std::ranges::copy(cluster_.GatewaysOf(service_.ns, LabelOfSet(serving_)), std::back_inserter(pods));
  return pods;
}

bool GatewayChoice::IsServed() const {
  return (serving_.empty() || has_answered_) && !ReadyPodsOf(serving_).empty();
}

GatewayPlacement GatewayChoice::placement() const {
  GatewayPlacement placement{.serving = serving_, .shared = left_, .port = port_};
  placement.shared.insert({serving_, wanted_});
  placement.shared.erase("");
  return placement;
}

Json GatewayChoice::Status() const {
  const GatewayPlacement now = placement();
  if (now.shared.empty() && obstacle_.empty()) return {};
  Json status = ToJson(now);
  status["message"] = obstacle_;
  return status;
}

}  // namespace spillway
