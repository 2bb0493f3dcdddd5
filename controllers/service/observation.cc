#include "controllers/service/observation.h"

#include <spdlog/spdlog.h>

#include <thread>

#include "lib/api/fields.h"
#include "lib/api/names.h"
#include "lib/api/pod_requests.h"
#include "lib/kube/clock.h"
#include "lib/kube/http.h"
#include "lib/text/json_file.h"
#include "lib/text/url.h"

namespace spillway {
namespace {

constexpr Seconds kPatience = 1500ms;
// Limits on a pod's answer. They leave room for an hour of per-second statistics and the addresses
// of 10,000 replicas.
constexpr size_t kMaxBytes = 1 << 20;
constexpr int kMaxValues = 100'000;

// `replicas` are the service's own pods.
std::optional<Statistics> AskGateways(const Pods& gateways, const Pods& replicas, const std::string& service,
                                      int64_t since) {
  const auto stopping = std::ranges::find(replicas, true, &PodObject::terminating);
  const TimePoint give_up = kube::SteadyNow() + (2 * kPatience);
  std::vector<Statistics> answers;
  bool all_answered = true;
  for (const auto& pod : gateways) {
    // Ask a stopping gateway too: it still has calls in flight, and spends money on them.
    if ((!pod->ready && !pod->terminating) || pod->address.empty()) continue;
    if (kube::SteadyNow() > give_up) return std::nullopt;
    Result<Statistics> statistics =
        AskGateway(*pod, service, since, stopping == replicas.end() ? "" : (*stopping)->name);
    if (statistics.ok()) {
      answers.push_back(*std::move(statistics));
    } else if (!pod->terminating) {
      spdlog::debug("no statistics from {}/{}: {}", pod->ns, pod->name, statistics.error().message);
      return std::nullopt;  // The gateway that did not answer may have all the traffic.
    } else {
      all_answered = false;
    }
  }
  if (answers.empty()) return std::nullopt;
  Statistics all = Combine(answers);
  if (!all_answered) all.in_use.reset();
  return all;
}

// Reads the user's own Deployment, while it is wanted or still in the plan.
Result<> ObserveUserDeployment(kube::Client& client, const InferenceService& service, const Plan& plan,
                               Observation& observation) {
  const std::optional<UserDeployment>& planned = plan.user_deployment;
  const bool recommending = service.mode == Mode::kRecommend;
  if (!recommending && !planned) return {};
  ObservedDeployment target{.name = recommending ? service.target : planned->name};
  const Result<Json> deployment = client.Get(kube::kDeployments.Path(service.ns, target.name));
  if (!deployment.ok()) return deployment.error().code == kube::kNotFound ? Result<>() : deployment.error();

  const Result<> read =
      Fields::Parse(At(*deployment, "/spec/selector"), "selector", Fields::Unknown::kIgnore,
                    [&](Fields& fields) { target.selector = ReadSelector(fields).Query(); });
  if (!read.ok()) return read.error();
  if (Result<Resources> requests = PodRequests(At(*deployment, "/spec/template/spec")); requests.ok())
    target.requests = *std::move(requests);
  target.replicas = static_cast<int>(NumberAt(*deployment, "/spec/replicas"));
  observation.ready[recommending ? UserGroupName(service.variants.front().name) : planned->pods.name] =
      static_cast<int>(NumberAt(*deployment, "/status/readyReplicas"));
  observation.user_deployment = std::move(target);
  return {};
}

}  // namespace

Result<Json> AskPod(const std::string& address, const std::string& path) {
  const auto connection =
      kube::HttpConnection::To({.url = "http://" + Url{.host = address, .port = kAdminPort}.Authority()});
  if (!connection.ok()) return connection.error();
  std::string body;
  // A read timeout bounds only each silence, so a watchdog ends an answer that arrives too slowly.
  std::stop_source late;
  const std::jthread watchdog([&](const std::stop_token& done) {
    if (kube::Sleep(kPatience, done)) late.request_stop();
  });
  const auto collect = [&](std::string_view data) { return body.append(data).size() <= kMaxBytes; };
  const Result<kube::HttpReply> reply =
      (*connection)->Send({.path = path, .stop = late.get_token(), .on_data = collect});
  if (!reply.ok()) return reply.error();
  return ParseJson(body, kMaxValues);
}

Result<Statistics> AskGateway(const PodObject& pod, const std::string& service, int64_t since,
                              std::string_view stopping) {
  std::string path = std::format("/stats?since={}&service={}", since, service);
  if (!stopping.empty()) path = kube::WithQuery(path, "stopping", stopping);
  const Result<Json> reply = AskPod(pod.address, path);
  return reply.ok() ? ParseStatistics(*reply) : reply.error();
}

Result<Observation> Observe(kube::Client& client, const Cluster& cluster, const ServicePlanner& planner,
                            const Pods& pods, const Pods& gateways, const Children& deployments,
                            bool all_applied) {
  const ServiceConfig& config = planner.config();
  Observation observation{.statistics = AskGateways(gateways, pods, config.service.name, planner.since()),
                          .priority = cluster.PriorityOf(config.service)};
  for (const Group& group : planner.plan().groups) {
    const auto deployment = std::ranges::find(deployments, group.name, &ChildObject::group);
    const bool refused = deployment == deployments.end() ? !all_applied : !(*deployment)->refusal.empty();
    if (refused) observation.refused[group.name] = 0;
    if (deployment == deployments.end() &&
        (group.side == Side::kOld || config.catalog.Find(group.name) == nullptr))
      observation.lost.insert(group.name);
  }
  observation.gateways.emplace();
  for (const auto& pod : gateways) observation.gateways->insert(pod->name);
  for (const auto& pod : pods) {
    if (pod->is_gateway || pod->terminating) continue;
    if (pod->ready) ++observation.ready[pod->group];
    if (observation.refused.contains(pod->group)) ++observation.refused[pod->group];
  }
  for (const std::string& name : config.catalog.node_pools) {
    const auto pool = cluster.pools.Find(name);
    if (!pool) continue;
    const int needed = static_cast<int>(NumberAt(pool->status, "/desiredNodes"));
    observation.packed_nodes[name] = needed;
    observation.unneeded_nodes[name] =
        std::max(0, static_cast<int>(NumberAt(pool->status, "/nodes")) - needed);
  }
  const Result<> read = ObserveUserDeployment(client, config.service, planner.plan(), observation);
  return read.ok() ? Result(std::move(observation)) : read.error();
}

void SizeFromPods(InferenceService& service, const ServiceConfig& known, const Pods& pods) {
  for (Variant& variant : service.variants) {
    const Variant* before = known.service.FindVariant(variant.name);
    if (before == nullptr || before->template_hash != variant.template_hash ||
        before->container != variant.container)
      continue;
    // Take the smallest pod, because anyone in the namespace can give a larger pod a replica's labels.
    std::optional<Resources> least;
    for (const auto& pod : pods) {
      const Option* option = known.catalog.Find(pod->group);
      if (option == nullptr || option->group.variant != variant.name) continue;
      const Resources declared = PodRequests(service, option->group);
      Resources added;
      for (const auto& [resource, amount] : pod->requests) {
        if (amount > 1.0001 * Amount(declared, resource))
          added[resource] = amount - Amount(declared, resource);
      }
      least = std::min(least.value_or(added), added);
    }
    if (least) {
      Add(variant.sidecar_requests, *least);
    } else {
      variant.sidecar_requests = before->sidecar_requests;
    }
  }
}

}  // namespace spillway
