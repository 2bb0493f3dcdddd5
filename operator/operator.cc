#include "operator/operator.h"

#include <malloc.h>
#include <prometheus/counter.h>
#include <spdlog/spdlog.h>

#include "controllers/pool/pool_controller.h"
#include "controllers/service/service_controller.h"
#include "lib/kube/admin_server.h"
#include "lib/kube/clock.h"
#include "lib/kube/leader_election.h"
#include "operator/cluster_metrics.h"

namespace spillway {
namespace {

// There are many workers because they spend most of their time waiting for gateways and the API server.
constexpr int kServiceWorkers = 16;

using Passes = prometheus::Family<prometheus::Counter>;

kube::WorkQueue::Work WorkOf(const std::string& kind, auto& controller, const kube::LeaderElection& election,
                             Passes& passes) {
  prometheus::Counter& good = passes.Add({{"controller", kind}, {"result", "success"}});
  prometheus::Counter& bad = passes.Add({{"controller", kind}, {"result", "error"}});
  return [kind, &controller, &election, &good, &bad](const std::string& key) {
    if (!election.leading()) return kube::Requeue::After(1s);
    const Result<kube::Requeue> outcome = controller.Reconcile(key, std::chrono::system_clock::now());
    (outcome.ok() ? good : bad).Increment();
    if (outcome.ok()) return *outcome;
    const bool is_routine = outcome.error().code == kube::kConflict;
    spdlog::log(is_routine ? spdlog::level::debug : spdlog::level::warn, "{} {}: {}", kind, key,
                outcome.error().message);
    return kube::Requeue::WithBackoff();
  };
}

// Keeps the books until `stop` is requested, and then stores them if this operator still leads.
void KeepBooks(Accountant& accountant, const std::stop_token& stop) {
  constexpr Seconds kAfterFailure = 10s;
  const auto pass = [&] { return accountant.Pass(std::chrono::system_clock::now()); };
  for (Result<> outcome = pass(); kube::Sleep(outcome.ok() ? 1s : kAfterFailure, stop); outcome = pass()) {
    if (!outcome.ok()) spdlog::warn("the bill is not being stored: {}", outcome.error().message);
  }
  if (pass().ok())
    std::ignore = accountant.Save();  // If it fails, the next leader bills the time since the last.
}

}  // namespace

Result<> RunOperator(const OperatorOptions& options, const std::stop_token& stop) {
  // Limit malloc's arenas. Otherwise each worker keeps its own heap, as large as it has ever been.
  mallopt(M_ARENA_MAX, 2);  // NOLINT(concurrency-mt-unsafe): the only other thread waits for a signal.
  const Result<kube::Config> config = kube::LoadConfig();
  if (!config.ok()) return config.error();
  kube::Client client(*config);
  Cluster cluster(client, options.ns);

  Prospects prospects;
  const auto metrics = std::make_shared<ClusterMetrics>(cluster, prospects, options.cost_labels);
  Passes& passes = prometheus::BuildCounter()
                       .Name("spillway_operator_reconciles_total")
                       .Help("Passes over one object.")
                       .Register(metrics->own());
  const auto admin = kube::StartAdminServer(
      {.address = options.address, .ready = [&] { return cluster.synced(); }, .metrics = metrics});
  if (!admin.ok()) return admin.error();

  const kube::LeaderElection election(
      client, {.ns = options.lease_ns, .name = options.lease_name, .identity = options.identity});
  // This client writes only while leading: a pass may outlast the Lease, and must not undo the
  // next leader's work.
  kube::Client writer(*config, [&] { return election.leading(); });
  kube::Events events(writer, options.identity);
  while (kube::Sleep(100ms, stop)) {
    if (!election.leading() || !cluster.synced()) continue;
    // Each term starts afresh from the cluster, since another leader may have changed anything.
    spdlog::info("leading");
    const auto accountant =
        std::make_shared<Accountant>(cluster, CostStore(writer, options.lease_ns, options.lease_name));
    metrics->SetAccountant(accountant);
    const std::jthread books([&](const std::stop_token& done) { KeepBooks(*accountant, done); });
    ServiceController services(writer, cluster, events, prospects, *accountant, options.gateway,
                               options.cost_labels);
    PoolController pools(writer, cluster, events);
    cluster.QueueAll();
    cluster.service_queue.Start(kServiceWorkers, WorkOf("service", services, election, passes));
    cluster.pool_queue.Start(1, WorkOf("pool", pools, election, passes));
    for (int tick = 1; election.leading() && kube::Sleep(100ms, stop); ++tick) {
      if (tick % 300 == 0) malloc_trim(0);  // Returns the memory that lists and scrapes took.
    }
    cluster.service_queue.Stop();
    cluster.pool_queue.Stop();
    spdlog::info("no longer leading");
  }
  return {};
}

}  // namespace spillway
