#include "planner/catalog.h"

#include <algorithm>

#include "lib/api/fields.h"
#include "planner/search/rating.h"

#include "planner/tuning.h"

namespace spillway {
namespace {

using Cause = Rejection::Cause;

// A time slice is not a whole device: its replica waits while each busy neighbour has its turn. So a shape is
// planned for its share, as far as it was not measured with neighbours. Traffic then shows how busy they
// really are.
Shape OnItsSlice(Shape shape, const NodePool& nodes) {
  const double slowdown = nodes.time_slices / (shape.neighbours + 1.0);
  const auto is_gpu = [](const auto& resource) { return resource.first.find("gpu") != std::string::npos; };
  if (slowdown <= 1 || std::ranges::none_of(shape.resources, is_gpu)) return shape;
  // Times are rounded as the plan stores them.
  for (BatchLatency& batch : shape.batches) {
    for (Seconds* time : {&batch.p50, &batch.p99})
      *time = std::chrono::ceil<std::chrono::microseconds>(*time * slowdown);
  }
  if (shape.engine) shape.engine = shape.engine->SlowedBy(kAsProfiled * slowdown);
  return shape;
}

// Names a resource of which `room` has less than `request`, and the remedy.
std::string DescribeShortage(const Resources& request, const Resources& room) {
  const auto& [name, amount] =
      *std::ranges::min_element(request, {}, [&](const auto& one) { return CountThatFit({one}, room); });
  return std::format("its pod requests {} of {}, and {}", FormatQuantity(amount), name,
                     room.contains(name) ? std::format("a node has {}; request or profile a smaller shape",
                                                       FormatQuantity(Amount(room, name)))
                                         : "the pool's allocatable does not list that");
}

class Builder {
 public:
  Builder(const InferenceService& service, const CapacityPools& pools,
          const std::vector<ModelProfile>& profiles)
      : service_(service), pools_(pools), profiles_(profiles) {}

  Catalog Build() && {
    Json revisions = Json::array();
    for (const Variant& variant : service_.variants)
      revisions.push_back({variant.name, variant.revision, variant.template_hash});
    catalog_.revision = Fingerprint(revisions);
    const Variant& best = *std::ranges::max_element(service_.variants, {}, &Variant::accuracy);
    const double enough = EnoughAccuracy(service_);
    const double floor = service_.accuracy.floor.value_or(service_.accuracy.mean ? -kUnlimited : enough);
    if (best.accuracy < enough) {
      Reject(Cause::kOutOfReach,
             "No variant reaches accuracy {}; lower spec.accuracy or add a better variant.", enough);
      return std::move(catalog_);
    }
    for (const Variant& variant : service_.variants) {
      if (variant.accuracy < floor) {
        Reject(Cause::kAccuracy, "Variant {} is not used at accuracy {}; spec.accuracy.floor would allow it.",
               variant.name, variant.accuracy);
        continue;
      }
      for (const std::string& pool : variant.pools) AddPool(variant, pool);
      for (const Endpoint& endpoint : variant.endpoints)
        AddEndpoint(variant, endpoint, variant.accuracy == best.accuracy);
    }
    const bool measured = std::ranges::any_of(
        catalog_.options, [&](const Option& option) { return option.group.accuracy >= enough; });
    if (!measured) AddUnprofiled(best);
    return std::move(catalog_);
  }

 private:
  template <typename... Args>
  void Reject(Cause cause, std::format_string<Args...> format, Args&&... args) {
    std::string message = std::format(format, std::forward<Args>(args)...);
    if (std::ranges::count(catalog_.rejections, message, &Rejection::message) == 0) {
      catalog_.rejections.push_back({.cause = cause, .message = std::move(message)});
    }
  }

  const CapacityPool* FindPool(const std::string& name, bool for_nodes) {
    const auto found = pools_.find(name);
    if (found == pools_.end()) {
      Reject(Cause::kPoolMissing, "CapacityPool {} does not exist; create it, or name another.", name);
    } else if (found->second.nodes.has_value() != for_nodes) {
      Reject(Cause::kWrongPool, "CapacityPool {} has no spec.{}; name a pool that does.", name,
             for_nodes ? "nodes" : "serverless");
    } else if (!for_nodes && found->second.serverless->api.has_value() != service_.slo.CountsTokens()) {
      Reject(Cause::kWrongPool, "CapacityPool {} {}; name another.", name,
             service_.slo.CountsTokens()
                 ? "is not a hosted API, and a language model spills only to provider OpenAI"
                 : "is a hosted API, which takes only services that have slo.firstToken");
    } else if (!found->second.closed.empty()) {
      Reject(Cause::kPoolClosed, "CapacityPool {} {}; name another.", name, found->second.closed);
    } else {
      return &found->second;
    }
    return nullptr;
  }

  // Returns the profiled shapes of `variant` on a pool or endpoint. If an edit has outdated the profile, its
  // shapes are returned with the latency of one row only: they are still the best guess of what to run, which
  // traffic then corrects, but they do not show that merging is safe.
  std::vector<Shape> ShapesOf(const Variant& variant, const std::string& pool, const std::string& endpoint) {
    std::vector<Shape> fresh;
    std::vector<Shape> guesses;
    for (const ModelProfile& profile : profiles_) {
      if (profile.ns != service_.ns || profile.service != service_.name || profile.pool != pool ||
          profile.variant != variant.name)
        continue;
      // A function is not made from the pod template.
      const bool applies = endpoint.empty() ? profile.Describes(variant)
                                            : profile.revision.value_or(variant.revision) == variant.revision;
      for (const Shape& shape : profile.shapes) {
        const bool is_usable = service_.slo.CountsTokens() ? shape.CountsTokens() : !shape.batches.empty();
        if (shape.endpoint != endpoint || !is_usable) continue;
        if (applies) {
          fresh.push_back(shape);
        } else {
          Shape& guess = guesses.emplace_back(shape);
          if (!guess.batches.empty()) guess.batches = {LatencyAt(shape.batches, 1)};
        }
      }
    }
    if (!fresh.empty()) return fresh;
    Reject(Cause::kUnprofiled,
           "Variant {} has no profile for pool {} as it now stands; set spec.profiling, or run spillway "
           "profile.",
           variant.name, pool);
    catalog_.gaps.push_back({.variant = variant.name, .pool = pool, .endpoint = endpoint});
    return guesses;
  }

  [[nodiscard]] static Backend Describe(const Variant& variant, const std::string& pool, const Shape& shape) {
    return {.variant = variant.name,
            .revision = variant.RevisionName(),
            .pool = pool,
            .model_name = variant.model_name,
            .accuracy = variant.accuracy,
            .concurrency = shape.concurrency,
            .batch_size = shape.batches.empty() ? 1 : shape.batches.back().size,
            .batches = shape.batches,
            .startup = shape.startup,
            .engine = shape.engine,
            .api_speed = shape.api_speed};
  }

  // Lowers the batch size of a group or an endpoint to the largest that the objective allows.
  void FitBatches(auto& backend, const Shape& shape) const {
    backend.batch_size = Rate(backend, service_.slo).batch_size;
    backend.unchecked = backend.batch_size > 1 && !shape.answers_checked;
  }

  void AddPool(const Variant& variant, const std::string& name) {
    const CapacityPool* pool = FindPool(name, true);
    if (pool == nullptr) return;
    for (const Shape& shape : ShapesOf(variant, name, "")) AddOption(variant, *pool, shape);
  }

  void AddUnprofiled(const Variant& variant) {
    for (const std::string& name : variant.pools) {
      const CapacityPool* pool = FindPool(name, true);
      if (pool == nullptr || !pool->nodes) continue;
      Shape shape{.resources = variant.requests, .startup = tuning::kUnprofiledStartup};
      if (service_.slo.CountsTokens()) shape.concurrency = kUnprofiledSlots;
      // Replicas that ask for nothing would all land on one node, and share its cores.
      if (shape.resources.empty()) shape.resources["cpu"] = Amount(pool->nodes->allocatable, "cpu");
      if (AddOption(variant, *pool, shape)) return;
    }
  }

  bool AddOption(const Variant& variant, const CapacityPool& pool, const Shape& shape) {
    const NodePool& nodes = pool.nodes.value();
    Group group{Describe(variant, pool.name, OnItsSlice(shape, nodes))};
    group.build = variant.Build();
    FitBatches(group, shape);
    group.resources = shape.resources;
    group.parameters = shape.parameters;
    group.port = variant.port;
    group.grpc_port = variant.grpc_port;
    group.price_per_gb = pool.price_per_gb_transferred;
    group.name =
        Fingerprint({variant.name, variant.revision, variant.template_hash, variant.container, variant.port,
                     variant.model_name, pool.name, nodes.selector, nodes.tolerations,
                     ToJson(shape.resources), shape.concurrency, shape.parameters, group.batch_size});
    // Two profiles may have one shape.
    if (!names_.contains(group.name) && !catalog_.Add(service_, group, nodes)) {
      Reject(Cause::kDoesNotFit, "Variant {} does not fit a node of pool {}: {}.", variant.name, pool.name,
             DescribeShortage(PodRequests(service_, group), nodes.allocatable));
      return false;
    }
    names_.insert(group.name);
    return true;
  }

  void AddEndpoint(const Variant& variant, const Endpoint& endpoint, bool is_best) {
    const CapacityPool* pool = FindPool(endpoint.pool, false);
    if (pool == nullptr || !pool->serverless) return;
    if (endpoint.revision != variant.revision) {
      return Reject(Cause::kRevision,
                    R"(Endpoint {} gets no traffic at revision "{}"; deploy revision "{}" of {} there.)",
                    endpoint.name, endpoint.revision, variant.revision, variant.name);
    }
    const std::vector<Shape> shapes = ShapesOf(variant, endpoint.pool, endpoint.name);

    const ServerlessPool& terms = *pool->serverless;
    const Shape shape = shapes.empty() ? Shape{.startup = tuning::kUnprofiledStartup} : shapes[0];
    PlannedEndpoint planned{Describe(variant, endpoint.pool, shape)};
    planned.network_delay = terms.network_delay;
    planned.api = terms.api;
    FitBatches(planned, shape);
    planned.model_name = endpoint.model_name;
    planned.adapters = endpoint.adapters;
    planned.name = variant.name + "/" + endpoint.name;
    planned.concurrency = terms.api ? 1 : endpoint.concurrency;
    planned.url = endpoint.url;
    planned.build = variant.BuildOf(endpoint);
    planned.provider = terms.provider;
    planned.auth = endpoint.auth;
    planned.max_payload_bytes = terms.max_payload_bytes;
    planned.idle_lifetime = terms.idle_lifetime;
    // Knative queues a burst of warm-up calls behind one pod, and scales only on load that lasts.
    if (terms.provider == "Knative") planned.max_warm = std::max(1, endpoint.min_scale);
    planned.tariff = TariffOf(*pool, endpoint.resources);
    for (Gap& gap : catalog_.gaps) {
      if (gap.variant == variant.name && gap.endpoint == endpoint.name) gap.planned = planned;
    }
    if (!shapes.empty() || is_best) catalog_.endpoints.push_back(std::move(planned));
  }

  const InferenceService& service_;
  const CapacityPools& pools_;
  const std::vector<ModelProfile>& profiles_;
  Catalog catalog_;
  std::set<std::string> names_;
};

}  // namespace

bool Catalog::Add(const InferenceService& service, const Group& group, const NodePool& nodes) {
  const int per_node = CountThatFit(PodRequests(service, group), nodes.allocatable);
  if (per_node == 0) return false;
  const size_t pool = std::ranges::find(node_pools, group.pool) - node_pools.begin();
  if (pool == node_pools.size()) node_pools.push_back(group.pool);
  options.push_back(
      {.group = group, .pool = pool, .per_node = per_node, .lead = nodes.startup + group.startup});
  return true;
}

const Option* Catalog::Find(std::string_view group) const {
  const auto found =
      std::ranges::find_if(options, [&](const Option& each) { return each.group.name == group; });
  return found == options.end() ? nullptr : &*found;
}

std::string Catalog::Explain(std::optional<Cause> cause) const {
  std::string text;
  for (const Rejection& rejection : rejections) {
    if (rejection.cause == cause.value_or(rejection.cause))
      text += (text.empty() ? "" : " ") + rejection.message;
  }
  return text;
}

Catalog BuildCatalog(const InferenceService& service, const CapacityPools& pools,
                     const std::vector<ModelProfile>& profiles) {
  return Builder(service, pools, profiles).Build();
}

double EnoughAccuracy(const InferenceService& service) {
  const auto& [floor, mean] = service.accuracy;
  if (floor || mean) return std::max(floor.value_or(-kUnlimited), mean.value_or(-kUnlimited));
  return std::ranges::max_element(service.variants, {}, &Variant::accuracy)->accuracy;
}

Resources PodRequests(const InferenceService& service, const Group& group) {
  const Variant* variant = service.FindVariant(group.variant);
  Resources requests = group.resources;
  if (variant == nullptr) return requests;
  requests.insert(variant->requests.begin(), variant->requests.end());
  Add(requests, variant->sidecar_requests);
  RaiseTo(requests, variant->init_requests);
  return requests;
}

}  // namespace spillway
