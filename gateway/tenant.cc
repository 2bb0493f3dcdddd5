#include "gateway/tenant.h"

#include <spdlog/spdlog.h>

#include <future>
#include <ranges>

namespace spillway::gateway {
namespace {

// The operator has given up by then.
constexpr Seconds kReportTimeout = 2s;

}  // namespace

Tenant::Tenant(kube::Client& client, const RunOptions& options, Watches& watches, std::string service,
               int port)
    : client_(client),
      options_(options),
      watches_(watches),
      service_(std::move(service)),
      port_(port),
      view_([&options](const std::string& secret) {
        std::error_code unreadable;
        return !options.api_keys.empty() &&
               (!options.is_shared() || std::filesystem::exists(options.api_keys + "/" + secret, unreadable));
      }) {
  for (int number = 0; number < options.seats; ++number) {
    Seat& seat = seats_.emplace_back(options, number);
    seat.gateway.OnTrouble([this, first = seats_[0].loop.mailbox()] {
      watches_.Recheck();
      first->Post([this] {
        if (user_pods_) user_pods_->Recheck();
      });
    });
  }
  keys_due_.emplace(seats_[0].loop, [this] { Route(); });
}

Tenant::~Tenant() {
  for (Seat& seat : seats_) seat.loop.Stop();
}

Result<> Tenant::Start() {
  net::ServerOptions server{.addresses = options_.Addresses(), .port = port_};
  std::vector<net::HttpServer::Entrance> entrances;
  for (Seat& seat : seats_) {
    if (Result<> listening = seat.gateway.Listen(server); !listening.ok()) return listening;
    server.addresses.clear();
    entrances.push_back(seat.gateway.entrance());
  }
  for (Seat& seat : seats_) seat.gateway.SetSiblings(entrances);
  Route();
  for (Seat& seat : seats_) {
    threads_.emplace_back([&seat, is_shared = options_.is_shared()] {
      // A thread that is woken would otherwise take the core from the router after each request.
      if (const sched_param priority{}; is_shared)
        pthread_setschedparam(pthread_self(), SCHED_BATCH, &priority);
      seat.loop.Run();
    });
  }
  return {};
}

void Tenant::RouteSoon() {
  if (!pending_.exchange(true)) seats_[0].loop.Post([this] { Route(); });
}

void Tenant::Drain(Seconds delay, std::function<void()> done) {
  const auto left = std::make_shared<std::atomic<size_t>>(seats_.size());
  const auto drained = [left, done = std::move(done)] {
    if (--*left == 0) done();
  };
  for (Seat& seat : seats_) {
    seat.loop.Post([&seat, delay, drained] {
      seat.drain.emplace(seat.loop, [&seat, drained] { seat.gateway.Drain(drained); }).FireAfter(delay);
    });
  }
}

std::optional<Statistics> Tenant::Report(int64_t since) {
  std::vector<std::future<Statistics>> asked;
  for (Seat& seat : seats_) {
    const auto report = std::make_shared<std::packaged_task<Statistics()>>(
        [&seat, since] { return seat.gateway.Report(since); });
    asked.push_back(report->get_future());
    seat.loop.Post([report] { (*report)(); });
  }
  const auto give_up = std::chrono::steady_clock::now() + kReportTimeout;
  std::vector<Statistics> reports;
  for (std::future<Statistics>& report : asked) {
    if (report.wait_until(give_up) != std::future_status::ready) return std::nullopt;
    reports.push_back(report.get());
  }
  return reports.size() == 1 ? reports[0] : Combine(reports);
}

std::vector<prometheus::MetricFamily> Tenant::Collect() const {
  std::vector<prometheus::MetricFamily> families;
  for (const Seat& seat : seats_) seat.gateway.metrics().AddTo(families);
  return families;
}

void Tenant::Route() {
  pending_ = false;
  if (!watches_.synced()) return;
  const TimePoint now = seats_[0].loop.Now();
  const kube::Cache<Json>::Pointer service = watches_.Find(service_);
  if (service && service != last_read_) {
    last_read_ = service;
    if (const Result<> read = view_.Update(*service, now); !read.ok())
      spdlog::error("{}: {}", service_, read.error().message);
  }
  std::vector<Pod> pods = watches_.PodsOf(service_);
  if (!AddUserPods(pods)) return;
  std::optional<Routing> routing = view_.RoutingFor(pods, options_.pod, port_, now);
  keys_due_.value().FireAt(now < view_.keys_due() ? view_.keys_due() : kNever);
  if (!routing) return;
  routing->is_shared = options_.is_shared();
  for (Seat& seat : seats_ | std::views::drop(1))
    seat.loop.Post([this, &seat, copy = *routing] { Give(seat, copy); });
  Give(seats_[0], *std::move(routing));
}

void Tenant::Give(Seat& seat, Routing routing) {
  seat.gateway.SetRouting(std::move(routing));
  if (!std::exchange(seat.has_routed, true) && ++routed_seats_ == seats_.size())
    spdlog::info("serving {}/{}", options_.ns, service_);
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
