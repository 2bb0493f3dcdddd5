#include "gateway/run.h"

#include <malloc.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <future>

#include "gateway/cluster_view.h"
#include "gateway/gateway.h"
#include "lib/kube/admin_server.h"
#include "lib/kube/cache.h"
#include "lib/protocols/json_text.h"

namespace spillway::gateway {
namespace {

// Watches the service and its pods on threads of its own, and gives the gateway each new routing on the
// event loop's thread.
class Follower {
 public:
  Follower(kube::Client& client, const RunOptions& options, net::EventLoop& loop, Gateway& gateway)
      : client_(client),
        options_(options),
        loop_(loop),
        gateway_(gateway),
        service_(client, Watching<Json>(kube::kInferenceServices, "fieldSelector",
                                        "metadata.name=" + options.service, std::identity())),
        pods_(client, Watching<Pod>(kube::kPods, "labelSelector",
                                    std::format("{}={}", kServiceLabel, options.service), ReadPod)) {
    gateway_.OnTrouble([this] { Recheck(); });
    service_.Start();
    pods_.Start();
  }

  [[nodiscard]] bool has_routed() const { return has_routed_; }

  // Restarts the watches if they have not shown that `pod` is stopping. It is still answering then, so no
  // call has to fail before the gateway finds out. Any thread may call this.
  void ExpectStopping(const std::string& pod) {
    const kube::Cache<Pod>::Pointer known = pods_.Find(kube::Key(options_.ns, pod));
    if (known && !known->deleting) loop_.Post([this] { Recheck(); });
  }

 private:
  template <typename T>
  kube::Cache<T>::Options Watching(const kube::Resource& resource, std::string_view kind,
                                   std::string_view selector,
                                   std::function<std::optional<T>(const Json&)> trim) {
    return {.collection = kube::WithQuery(resource.Collection(options_.ns), kind, selector),
            .trim = std::move(trim),
            .on_change = [this](const T*, const T*) { RouteSoon(); },
            .on_synced = [this] { RouteSoon(); }};
  }

  void Recheck() {
    service_.Recheck();
    pods_.Recheck();
    if (user_pods_) user_pods_->Recheck();
  }

  void RouteSoon() {
    if (!pending_.exchange(true)) loop_.Post([this] { Route(); });
  }

  void Route() {
    pending_ = false;
    if (!service_.synced() || !pods_.synced()) return;
    const kube::Cache<Json>::Pointer service = service_.Find(kube::Key(options_.ns, options_.service));
    if (service && service != last_read_) {
      last_read_ = service;
      if (const Result<> read = view_.Update(*service, loop_.Now()); !read.ok())
        spdlog::error("{}", read.error().message);
    }
    std::vector<Pod> pods;
    if (!AddUserPods(pods)) return;
    for (const kube::Cache<Pod>::Pointer& pod : pods_.All()) pods.push_back(*pod);
    if (std::optional<Routing> routing = view_.RoutingFor(pods, options_.pod)) {
      gateway_.SetRouting(*std::move(routing));
      if (!has_routed_.exchange(true)) spdlog::info("serving {}/{}", options_.ns, options_.service);
    }
  }

  // Adds the user's own pods, if the plan has them. Returns false until they are known.
  bool AddUserPods(std::vector<Pod>& pods) {
    const std::optional<UserDeployment> theirs = view_.user_deployment();
    const std::string selector = theirs ? theirs->selector : "";
    if (std::exchange(user_selector_, selector) != selector) user_pods_.reset();
    if (!theirs) return true;
    if (!user_pods_)
      user_pods_.emplace(client_, Watching<Pod>(kube::kPods, "labelSelector", selector, ReadPod)).Start();
    if (!user_pods_->synced()) return false;
    for (const kube::Cache<Pod>::Pointer& pod : user_pods_->All()) {
      pods.emplace_back(*pod).group = theirs->pods.name;
      pods.back().is_gateway = false;
    }
    return true;
  }

  kube::Client& client_;
  const RunOptions& options_;
  net::EventLoop& loop_;
  Gateway& gateway_;
  ServiceView view_;
  kube::Cache<Json>::Pointer last_read_;
  std::atomic<bool> pending_ = false;
  std::atomic<bool> has_routed_ = false;
  std::string user_selector_;
  // The caches come last, so that their threads stop before the other members are destroyed.
  kube::Cache<Json> service_;
  kube::Cache<Pod> pods_;
  std::optional<kube::Cache<Pod>> user_pods_;
};

// Runs on an admin thread.
kube::HttpReply ServeStatistics(net::EventLoop& loop, Gateway& gateway,
                                const kube::HttpServer::Query& query) {
  const auto given = query.find("since");
  const std::optional<int64_t> since =
      given == query.end() ? 0 : protocols::ReadNumber<int64_t>(given->second);
  if (!since) return {.status = 400, .body = R"({"error":"since must be a Unix time in whole seconds"})"};

  const auto report = std::make_shared<std::packaged_task<Statistics()>>(
      [&gateway, from = *since] { return gateway.Report(from); });
  std::future<Statistics> statistics = report->get_future();
  loop.Post([report] { (*report)(); });
  if (statistics.wait_for(2s) != std::future_status::ready)
    return {.status = 503, .body = R"({"error":"busy"})"};
  return {.body = Dump(ToJson(statistics.get()))};
}

// The addresses to listen on. Localhost is added because `kubectl port-forward` dials it, but not for a
// gateway on a loopback address, which shares localhost with other processes.
std::vector<std::string> AddressesFor(const std::string& address) {
  const bool needs_no_more =
      address.starts_with("127.") || address == "::1" || address == "0.0.0.0" || address == "::";
  if (needs_no_more) return {address};
  return {address, "127.0.0.1"};
}

void PrepareProcess() {
  // Container runtimes often start with room for only 1,024 connections.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  // Keep freed memory in the heap. Otherwise each large body gets new pages from the kernel, and faulting
  // them in costs more than the copy. Run returns free memory once a minute instead.
  mallopt(M_MMAP_THRESHOLD, 16 << 20);  // NOLINT(concurrency-mt-unsafe): there is no other thread yet.
  mallopt(M_TRIM_THRESHOLD, -1);        // NOLINT(concurrency-mt-unsafe): there is no other thread yet.
}

}  // namespace

Result<> Run(const RunOptions& options) {
  PrepareProcess();
  Result<kube::Config> config = kube::LoadConfig();
  if (!config.ok()) return config.error();
  kube::Client client(*std::move(config));

  net::EventLoop loop;
  Gateway gateway(loop, options.pod, options.api_keys);
  if (Result<> listening = gateway.Listen({.addresses = AddressesFor(options.address), .port = kGatewayPort});
      !listening.ok()) {
    return listening;
  }
  std::atomic<bool> draining = false;
  loop.OnTermination([&] {
    spdlog::info("draining");
    draining = true;
    gateway.Drain([&] { loop.Stop(); });
  });

  net::Timer trim(loop, [&trim] {
    malloc_trim(0);
    trim.FireAfter(1min);
  });
  trim.FireAfter(1min);

  Follower follower(client, options, loop, gateway);
  const auto serve_statistics = [&](const kube::HttpServer::Query& query) {
    if (const auto stopping = query.find("stopping"); stopping != query.end())
      follower.ExpectStopping(stopping->second);
    return ServeStatistics(loop, gateway, query);
  };
  const auto admin = kube::StartAdminServer({.address = options.address,
                                             .ready = [&] { return follower.has_routed() && !draining; },
                                             .metrics = gateway.metrics().collectable(),
                                             .routes = {{"/stats", serve_statistics}}});
  if (!admin.ok()) return admin.error();
  loop.Run();
  return {};
}

}  // namespace spillway::gateway
