#include "controllers/profiling/candidates.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "lib/api/fields.h"
#include "planner/catalog.h"

namespace spillway {
namespace {

constexpr double kMebibyte = 1 << 20;

// Whether the variant requests a device, such as a GPU. The device then sets a replica's cost, so trying
// fewer cores gains nothing.
bool UsesDevice(const Variant& variant) {
  return std::ranges::any_of(
      variant.requests, [](const auto& request) { return request.first.find('/') != std::string::npos; });
}

std::set<double> CoreChoices(const Profiling& profiling, const Variant& variant, const NodePool& pool) {
  if (!profiling.cores.empty()) return {profiling.cores.begin(), profiling.cores.end()};
  const double requested = Amount(variant.requests, "cpu");
  if (UsesDevice(variant)) return {requested};
  const double room = Amount(pool.allocatable, "cpu") - Amount(variant.sidecar_requests, "cpu");
  std::set<double> cores = {std::min(1.0, room), 2, 4, 8};
  if (requested > 0) cores.insert(requested);
  return cores;
}

// The amounts of memory to try: the template's, and less if memory limits the replicas that fit on a node.
std::set<double> MemoryChoices(double cores, const Variant& variant, const NodePool& pool) {
  const double requested = Amount(variant.requests, "memory");
  Resources but_memory = variant.requests;
  but_memory["cpu"] = cores;
  Add(but_memory, variant.sidecar_requests);
  but_memory.erase("memory");
  const double each =
      Amount(pool.allocatable, "memory") / std::max(1, CountThatFit(but_memory, pool.allocatable));
  const double share =
      std::floor((each - Amount(variant.sidecar_requests, "memory")) / kMebibyte) * kMebibyte;
  if (share <= 0 || (requested > 0 && share >= requested)) return {requested};
  return requested > 0 ? std::set{share, requested} : std::set{share};
}

}  // namespace

std::vector<Group> Candidates(const InferenceService& service, const Profiling& profiling,
                              const Variant& variant, const std::string& pool_name, const NodePool& pool) {
  std::vector<Group> candidates;
  Group group{{.variant = variant.name,
               .pool = pool_name,
               .model_name = variant.model_name,
               .batch_size = std::ranges::max(profiling.batch_sizes)}};
  group.port = variant.port;
  group.grpc_port = variant.grpc_port;
  // An engine has one setting for all loads, and the profiler finds how many requests it really runs.
  const std::vector<int> concurrencies =
      service.slo.CountsTokens() ? std::vector{kUnprofiledSlots} : profiling.concurrency;
  for (const double cores : CoreChoices(profiling, variant, pool)) {
    for (const double memory : MemoryChoices(cores, variant, pool)) {
      group.resources = variant.requests;
      if (cores > 0) group.resources["cpu"] = cores;
      if (memory > 0) group.resources["memory"] = memory;
      const int per_node = CountThatFit(PodRequests(service, group), pool.allocatable);
      if (per_node == 0 || group.resources.empty()) continue;
      group.share = 1.0 / per_node;
      for (const int concurrency : concurrencies) {
        group.concurrency = concurrency;
        group.name = Fingerprint({ToJson(group.resources), concurrency});
        candidates.push_back(group);
      }
    }
  }
  return candidates;
}

}  // namespace spillway
