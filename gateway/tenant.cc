#include "gateway/tenant.h"

#include <spdlog/spdlog.h>

#include <future>

namespace spillway::gateway {
namespace {

// The operator has given up by then.
constexpr Seconds kReportTimeout = 2s;

}  // namespace

Tenant::Tenant(kube::Client& client, const RunOptions& options, Watches& watches, std::string service,
               int port)
    : client_(client), options_(options), watches_(watches), service_(std::move(service)), port_(port) {
  gateway_.OnTrouble([this] {
    watches_.Recheck();
    if (user_pods_) user_pods_->Recheck();
  });
}

Tenant::~Tenant() { loop_.Stop(); }

Result<> Tenant::Start() {
  if (Result<> listening = gateway_.Listen({.addresses = options_.Addresses(), .port = port_});
      !listening.ok())
    return listening;
  Route();
  thread_ = std::jthread([this] { loop_.Run(); });
  return {};
}

void Tenant::RouteSoon() {
  if (!pending_.exchange(true)) loop_.Post([this] { Route(); });
}

void Tenant::Drain(Seconds delay, std::function<void()> done) {
  loop_.Post([this, delay, done = std::move(done)] {
    drain_.emplace(loop_, [this, done] { gateway_.Drain(done); }).FireAfter(delay);
  });
}

std::optional<Statistics> Tenant::Report(int64_t since) {
  const auto report =
      std::make_shared<std::packaged_task<Statistics()>>([this, since] { return gateway_.Report(since); });
  std::future<Statistics> statistics = report->get_future();
  loop_.Post([report] { (*report)(); });
  if (statistics.wait_for(kReportTimeout) != std::future_status::ready) return std::nullopt;
  return statistics.get();
}

void Tenant::Route() {
  pending_ = false;
  if (!watches_.synced()) return;
  const kube::Cache<Json>::Pointer service = watches_.Find(service_);
  if (service && service != last_read_) {
    last_read_ = service;
    if (const Result<> read = view_.Update(*service, loop_.Now()); !read.ok())
      spdlog::error("{}: {}", service_, read.error().message);
  }
  std::vector<Pod> pods = watches_.PodsOf(service_);
  if (!AddUserPods(pods)) return;
  if (std::optional<Routing> routing = view_.RoutingFor(pods, options_.pod, port_)) {
    routing->is_shared = options_.is_shared();
    gateway_.SetRouting(*std::move(routing));
    if (!has_routed_.exchange(true)) spdlog::info("serving {}/{}", options_.ns, service_);
  }
}

// Adds the user's own pods, if the plan has them. Returns false until they are known.
bool Tenant::AddUserPods(std::vector<Pod>& pods) {
  const std::optional<UserDeployment> theirs = view_.user_deployment();
  const std::string selector = theirs ? theirs->selector : "";
  if (std::exchange(user_selector_, selector) != selector) user_pods_.reset();
  if (!theirs) return true;
  if (!user_pods_) {
    kube::Cache<Pod>::Options watch{
        .collection = kube::WithQuery(kube::kPods.Collection(options_.ns), "labelSelector", selector),
        .trim = ReadPod,
        .on_change = [this](const Pod*, const Pod*) { RouteSoon(); },
        .on_synced = [this] { RouteSoon(); }};
    user_pods_.emplace(client_, std::move(watch)).Start();
  }
  if (!user_pods_->synced()) return false;
  for (const kube::Cache<Pod>::Pointer& pod : user_pods_->All()) {
    pods.emplace_back(*pod).group = theirs->pods.name;
    pods.back().is_gateway = false;
  }
  return true;
}

}  // namespace spillway::gateway
