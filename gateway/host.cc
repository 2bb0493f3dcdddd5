#include "gateway/host.h"

#include <prometheus/metric_family.h>
#include <spdlog/spdlog.h>

#include "lib/api/gateway_sharing.h"

namespace spillway::gateway {

Host::Host(kube::Client& client, const RunOptions& options, net::EventLoop& loop)
    : client_(client),
      options_(options),
      loop_(loop),
      watches_(client, options,
               [this](const std::string& service) { loop_.Post([this, service] { Follow(service); }); }) {}

Host::~Host() { watches_.Stop(); }

Result<> Host::Start() {
  Result<> listening =
      options_.is_shared()
          ? router_.emplace(loop_).Listen({.addresses = options_.Addresses(), .port = kGatewayPort})
          : Admit(options_.service, kGatewayPort);
  if (listening.ok()) watches_.Start();
  return listening;
}

Host::Tenants Host::tenants() const {
  const std::scoped_lock lock(mutex_);
  return tenants_;
}

// An empty name stands for all services.
void Host::Follow(const std::string& service) {
  if (!watches_.synced()) return;
  if (options_.is_shared() && !drained_) {
    for (const std::string& each : service.empty() ? watches_.Services() : std::vector{service})
      FollowShared(each);
  }
  for (const auto& [name, tenant] : tenants_) {
    if (service.empty() || name == service) tenant->RouteSoon();
  }
  // One that is draining still has requests for the service's replicas.
  for (const auto& [port, tenant] : leaving_) tenant->RouteSoon();
  if (service.empty()) has_started_ = true;
}

void Host::FollowShared(const std::string& service) {
  const kube::Cache<Json>::Pointer object = watches_.Find(service);
  const int port = object ? PlacementIn(*object).port : 0;
  if (const auto known = tenants_.find(service); known != tenants_.end() && known->second->port() != port)
    Dismiss(service, Seconds(kGatewayAcceptSeconds));
  if (!object || is_draining_ || leaving_.contains(port)) return;
  if (const Result<> admitted = tenants_.contains(service) ? Result<>() : Admit(service, port);
      !admitted.ok())
    return spdlog::error("{}: {}", service, admitted.error().message);
  if (const Result<InferenceService> spec = ParseInferenceService(*object); spec.ok())
    router_.value().Add(*spec, tenants_.at(service)->entrance());
}

Result<> Host::Admit(const std::string& service, int port) {
  auto tenant = std::make_shared<Tenant>(client_, options_, watches_, service, port);
  if (Result<> started = tenant->Start(); !started.ok()) return started;
  const std::scoped_lock lock(mutex_);
  tenants_[service] = std::move(tenant);
  return {};
}

void Host::Dismiss(const std::string& service, Seconds delay) {
  const std::shared_ptr<Tenant> tenant = tenants_.at(service);
  leaving_[tenant->port()] = tenant;
  tenant->Drain(delay, [this, port = tenant->port()] { loop_.Post([this, port] { OnDrained(port); }); });
  if (router_) router_->Remove(service);
  // The operator goes on asking a stopping pod for its statistics.
  if (drained_) return;
  const std::scoped_lock lock(mutex_);
  tenants_.erase(service);
}

void Host::OnDrained(int port) {
  leaving_.erase(port);
  if (!is_draining_) Follow("");  // A service may have come back meanwhile.
  if (drained_ && leaving_.empty()) drained_();
}

void Host::Drain(std::function<void()> done) {
  is_draining_ = true;
  const auto drain_tenants = [this, done = std::move(done)] {
    drained_ = done;
    for (const auto& [service, tenant] : tenants()) Dismiss(service, 0s);
    if (leaving_.empty()) done();
  };
  // The router goes first, since the tenants answer its requests.
  router_ ? router_->Drain(drain_tenants) : drain_tenants();
}

// A service that comes later and cannot be served must not take the pod from the others.
bool Host::IsReady() const {
  const auto has_routed = [](const auto& entry) { return entry.second->has_routed(); };
  if (has_started_ && std::ranges::all_of(tenants(), has_routed)) was_ready_ = true;
  return was_ready_ && !is_draining_;
}

std::shared_ptr<Tenant> Host::Find(const std::string& service) const {
  const std::scoped_lock lock(mutex_);
  const auto found = tenants_.find(options_.is_shared() ? service : options_.service);
  return found == tenants_.end() ? nullptr : found->second;
}

void Host::ExpectStopping(const std::string& pod) {
  if (watches_.IsRunning(pod)) watches_.Recheck();
}

std::vector<prometheus::MetricFamily> Host::Collect() const {
  std::vector<prometheus::MetricFamily> families;
  for (const auto& [service, tenant] : tenants()) {
    for (prometheus::MetricFamily& own : tenant->Collect()) {
      auto family = std::ranges::find(families, own.name, &prometheus::MetricFamily::name);
      if (family == families.end())
        family = families.insert(family, {.name = own.name, .help = own.help, .type = own.type});
      for (prometheus::ClientMetric& series : own.metric) {
        if (options_.is_shared()) series.label.push_back({.name = "service", .value = service});
        family->metric.push_back(std::move(series));
      }
    }
  }
  return families;
}

}  // namespace spillway::gateway
