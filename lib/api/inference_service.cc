#include "lib/api/inference_service.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "lib/api/bulk.h"
#include "lib/api/fields.h"
#include "lib/api/json_edits.h"
#include "lib/api/names.h"
#include "lib/api/pod_requests.h"
#include "lib/api/wires.h"

namespace spillway {
namespace {

// Leaves room in a label's 63 characters for the suffixes that the service's children get.
constexpr size_t kMaxServiceNameLength = 50;
// The limit on JSON values. Even a variant with a long pod template has only a few hundred.
constexpr size_t kMaxValues = 20'000;
constexpr size_t kMaxAdapters = 256;
// The grace period of a pod whose template has none. Kubernetes' own default would cut a long answer short. A
// language model that takes no new requests writes some 10,000 tokens in the longer time.
constexpr int kUsualGraceSeconds = 30;
constexpr int kGraceSecondsForTokens = 300;

template <typename T, typename Key = std::identity>
bool AreDistinct(const std::vector<T>& items, Key key = {}) {
  std::set<std::string> seen;
  return std::ranges::all_of(items,
                             [&](const T& item) { return seen.insert(std::invoke(key, item)).second; });
}

// The API takes a Service's name only if it starts with a letter.
bool IsServiceName(std::string_view name, size_t max_length) {
  return IsName(name, max_length) && name.front() >= 'a';
}

// A password in a URL would show in the status, and a query would come before the request's path.
bool IsBaseUrl(std::string_view url) {
  const bool is_grpc = IsGrpcUrl(url);
  if (!url.starts_with("https://") && !url.starts_with("http://") && !is_grpc) return false;
  url.remove_prefix(url.find("//") + 2);
  const std::string_view host = url.substr(0, url.find('/'));
  if (is_grpc && host != url) return false;
  return !host.empty() && IsMadeOf(host, "-._:[]") && IsMadeOf(url.substr(host.size()), "-._~%/:@+=,$");
}

Endpoint ReadEndpoint(Fields& fields, const Variant& variant) {
  Endpoint endpoint{.revision = variant.revision, .model_name = variant.model_name};
  fields.Name("name", endpoint.name);
  fields.Require("pool", endpoint.pool, kReference);
  fields.Require("url", endpoint.url, Range{.max = 2048});
  fields.Check(
      IsBaseUrl(endpoint.url), "url",
      "must be an http:// or https:// URL with no password or query, or a grpc:// or grpcs:// host and port");
  fields.Read("revision", endpoint.revision, kText);
  fields.Read("modelName", endpoint.model_name, kRequiredText);
  fields.Read("adapters", endpoint.adapters);
  fields.Read("resources", endpoint.resources);
  fields.Read("concurrency", endpoint.concurrency, Range{.min = 1, .max = 1000});
  fields.Read("minScale", endpoint.min_scale, Range{.max = 10'000});
  fields.Object("auth", [&](Fields& auth) { endpoint.auth = ReadEndpointAuth(auth); });
  return endpoint;
}

struct Container {
  std::string name;
  std::vector<std::pair<int, std::string>> ports;  // With their names.
  Resources requests;
};

Container ReadContainer(Fields& fields) {
  Container container;
  fields.Require("name", container.name, kReference);
  fields.Each("ports", [&](Fields& port) {
    int number = 0;
    port.Require("containerPort", number, kPort);
    port.Read("name", container.ports.emplace_back(number, "").second);
  });
  fields.Object("resources", [&](Fields& resources) {
    Json amounts;
    for (const char* key : {"requests", "limits"}) {
      Json quantities = Json::object();
      resources.Read(key, quantities);
      if (!quantities.is_object()) return resources.Check(false, key, "must be a mapping");
      amounts[key] = WithoutNulls(quantities);
      const Result<Resources> requests = ContainerRequests({{"resources", amounts}});
      if (!requests.ok()) return resources.Check(false, key, requests.error().message);
      container.requests = *requests;
    }
  });
  return container;
}

std::vector<Container> ReadContainers(Fields& variant) {
  std::vector<Container> containers;
  variant.Object("template", [&](Fields& pod) {
    pod.IgnoreOthers();
    pod.Expect("spec");
    pod.Object("spec", [&](Fields& spec) {
      spec.Each("containers", [&](Fields& container) { containers.push_back(ReadContainer(container)); }, 32);
      spec.Check(!containers.empty(), "containers", "needs at least one container");
    });
  });
  return containers;
}

// Fills in the ports that the variant does not state from those that its `server` lists.
void FindPorts(const Container& server, Variant& variant) {
  // A `port` that is not the server's may be that of a proxy which checks callers, and gRPC must not go
  // around it.
  const bool is_direct =
      variant.port == 0 || std::ranges::count(server.ports | std::views::keys, variant.port) > 0;
  for (const auto& [number, name] : server.ports) {
    if (is_direct && variant.grpc_port == 0 && name.starts_with("grpc") && number != variant.port)
      variant.grpc_port = number;
  }
  for (const auto& [number, name] : server.ports) {
    const bool is_other =
        variant.grpc_port > 0 && (number == variant.grpc_port || name.find("metrics") != std::string::npos);
    if (variant.port == 0 && !is_other) variant.port = number;
  }
  if (variant.port == 0) variant.port = variant.grpc_port;
}

// Divides what the pod requests into the server's part, which a profile replaces, and the rest.
void DivideRequests(const PodParts& pod, Variant& variant) {
  Resources running = pod.running;
  for (const auto& [name, amount] : pod.stated) {
    const double unclaimed = amount - std::exchange(running[name], amount);
    if (unclaimed > 0) variant.requests.try_emplace(name, unclaimed);
  }
  Add(running, pod.overhead);
  Add(running, variant.requests, -1);
  variant.sidecar_requests = std::move(running);
  variant.init_requests = pod.starting;
  Add(variant.init_requests, pod.overhead);
}

// Finds the model server in the variant's pod template: its position, its port and what it requests.
void ReadServer(Fields& fields, Variant& variant) {
  std::string name;
  fields.Read("container", name, kReference);
  fields.Read("port", variant.port, kPort);
  fields.Read("grpcPort", variant.grpc_port, kPort);
  fields.Check(variant.pools.empty() || fields.Has("template"), "template",
               "is required, since the variant lists pools");
  fields.Read("template", variant.pod_template);
  // Whether a null such as `creationTimestamp: null` reaches the cluster depends on how it is applied.
  variant.pod_template = WithoutNulls(variant.pod_template);
  variant.template_hash = Fingerprint(variant.pod_template);

  const std::vector<Container> containers = ReadContainers(fields);
  if (containers.empty()) return;
  const auto server =
      name.empty() ? containers.begin() : std::ranges::find(containers, name, &Container::name);
  if (server == containers.end()) return fields.Check(false, "container", "is not in the template");
  variant.container = server - containers.begin();
  variant.requests = server->requests;
  const Result<PodParts> parts = PartsOfPod(At(variant.pod_template, "/spec"));
  if (!parts.ok()) return fields.Check(false, "template", parts.error().message);
  DivideRequests(*parts, variant);
  FindPorts(*server, variant);
  fields.Check(variant.port > 0, "port", "is required, since the container lists no ports");
}

Variant ReadVariant(Fields& fields, const InferenceService& service) {
  Variant variant{.model_name = service.model_name};
  fields.Name("name", variant.name);
  fields.Read("revision", variant.revision, kText);
  fields.Read("accuracy", variant.accuracy, kAnyNumber);
  fields.Read("modelName", variant.model_name, kRequiredText);
  fields.Read("pools", variant.pools, kReference);
  fields.Check(variant.pools.size() <= 16 && AreDistinct(variant.pools), "pools",
               "must be at most 16 different pools");
  fields.Each(
      "endpoints", [&](Fields& endpoint) { variant.endpoints.push_back(ReadEndpoint(endpoint, variant)); },
      16);
  fields.Check(AreDistinct(variant.endpoints, &Endpoint::name), "endpoints", "must have different names");
  fields.Check(!variant.pools.empty() || !variant.endpoints.empty(), "", "needs pools, endpoints or both");
  ReadServer(fields, variant);
  variant.grace_seconds = service.slo.CountsTokens() ? kGraceSecondsForTokens : kUsualGraceSeconds;
  if (const Json& given = At(variant.pod_template, "/spec/terminationGracePeriodSeconds"); given.is_number())
    variant.grace_seconds = static_cast<int>(std::clamp(given.get<double>(), 0.0, kTime.max));
  return variant;
}

void ReadVariants(Fields& spec, InferenceService& service) {
  bool all_scored = true;
  spec.Each(
      "variants",
      [&](Fields& variant) {
        service.variants.push_back(ReadVariant(variant, service));
        all_scored = all_scored && variant.Has("accuracy");
      },
      32);
  spec.Check(!service.variants.empty(), "variants", "needs at least one variant");
  spec.Check(AreDistinct(service.variants, &Variant::name), "variants", "must have different names");
  spec.Check(all_scored || (service.variants.size() == 1 && !spec.Has("accuracy")), "variants",
             "must each have an accuracy when there are several, or when spec.accuracy is set");
}

void ReadLimits(Fields& spec, InferenceService& service) {
  const bool spills = std::ranges::any_of(service.variants,
                                          [](const Variant& variant) { return !variant.endpoints.empty(); });
  Limits& limits = service.limits;
  limits.min_replicas = spills ? 0 : 1;
  spec.Object("limits", [&](Fields& fields) {
    fields.Read("maxCostPerHour", limits.max_cost_per_hour, Range{.min = 1e-6});
    fields.Read("minReplicas", limits.min_replicas, Range{.max = 10'000});
    fields.Read("maxReplicas", limits.max_replicas, Range{.min = 1, .max = 10'000});
    fields.Read("idleTimeout", limits.idle_timeout, Range{.min = 1, .max = kTime.max});
    fields.Check(limits.min_replicas <= limits.max_replicas, "minReplicas", "must not exceed maxReplicas");
  });
  spec.Check(!spills || limits.max_cost_per_hour != kUnlimited, "limits.maxCostPerHour",
             "is required once an endpoint is listed");
}

void ReadCounts(Fields& fields, std::string_view key, std::vector<int>& counts, int most) {
  constexpr size_t kMaxCounts = 10;
  if (!fields.Has(key)) return;
  Json list;
  fields.Read(key, list);
  const auto fits = [&](const Json& count) {
    return count.is_number_integer() && count >= 1 && count <= most;
  };
  const bool good = list.is_array() && !list.empty() && list.size() <= kMaxCounts &&
                    std::ranges::all_of(list, fits) && list.get<std::set<int>>().size() == list.size();
  fields.Check(good, key,
               std::format("must list at most {} different whole numbers, from 1 to {}", kMaxCounts, most));
  if (good) list.get_to(counts);
}

void ReadProfiling(Fields& fields, const Objective& slo, Profiling& profiling) {
  if (!slo.CountsTokens()) fields.Expect("samples");
  fields.Object("samples", [&](Fields& samples) {
    samples.Read("configMap", profiling.config_map, kRequiredText);
    samples.Read("persistentVolumeClaim", profiling.claim, kRequiredText);
    samples.Check(profiling.config_map.empty() != profiling.claim.empty(), "",
                  "needs exactly one of configMap and persistentVolumeClaim");
    samples.Read("path", profiling.path, kText);
    samples.Check(profiling.path.find("..") == std::string::npos, "path", "must not contain ..");
  });
  fields.Object("budget", [&](Fields& budget) {
    budget.Read("time", profiling.time, Range{.min = 1, .max = 86'400});
    budget.Read("cost", profiling.cost, Range{.min = 0.001});
  });
  fields.Read("margin", profiling.margin, Range{.min = 1, .max = 10});
  fields.Read("calls", profiling.calls, Range{.min = 100});
  ReadCounts(fields, "cores", profiling.cores, 1000);
  ReadCounts(fields, "concurrency", profiling.concurrency, 1000);
  ReadCounts(fields, "batchSizes", profiling.batch_sizes, 65'536);
}

void ReadMode(Fields& spec, InferenceService& service) {
  std::string mode = "Manage";
  spec.OneOf("mode", mode, {"Manage", "Hold", "Recommend"});
  if (mode == "Hold") service.mode = Mode::kHold;
  if (mode == "Recommend") service.mode = Mode::kRecommend;
  spec.Object("recommend", [&](Fields& recommend) {
    recommend.Expect("targetRef");
    recommend.Object("targetRef", [&](Fields& target) {
      std::string only_choice;
      target.OneOf("apiVersion", only_choice, {"apps/v1"});
      target.OneOf("kind", only_choice, {"Deployment"});
      target.Require("name", service.target, kRequiredText);
      target.Check(IsObjectName(service.target), "name", "must be a Deployment's name");
    });
  });
  const bool has_pools = !service.variants.empty() && !service.variants.front().pools.empty();
  spec.Check(service.mode != Mode::kRecommend || (spec.Has("recommend") && has_pools), "mode",
             "Recommend needs recommend.targetRef, and pools in the first variant");
}

void ReadObjective(Fields& fields, Objective& slo) {
  constexpr Range kTimes{.min = 1e-3, .max = 3600};
  if (fields.Has("firstToken") || fields.Has("perToken")) {
    fields.Check(!fields.Has("latency"), "latency", "cannot go with firstToken and perToken");
    fields.Require("firstToken", slo.latency, kTimes);
    fields.Require("perToken", slo.per_token, kTimes);
  } else {
    fields.Require("latency", slo.latency, kTimes);
  }
  fields.Read("percentile", slo.percentile, Range{.min = 50, .max = 99.99});
  fields.Read("window", slo.window, Range{.min = 60, .max = 14 * 86'400});
}

void ReadSpec(Fields& spec, InferenceService& service) {
  service.model_name = service.service.name = service.name;
  service.protocol = "OpenInference";
  spec.Expect("slo");
  spec.Object("slo", [&](Fields& slo) { ReadObjective(slo, service.slo); });
  spec.OneOf("protocol", service.protocol, {"OpenInference", "KServeV1", "OpenAI", "Http"});
  spec.Check(!service.slo.CountsTokens() || service.protocol == "OpenAI", "protocol",
             "must be OpenAI for slo.firstToken and slo.perToken");
  spec.Read("modelName", service.model_name, kRequiredText);
  spec.Read("adapters", service.adapters, kRequiredText);
  spec.Check(service.adapters.size() <= kMaxAdapters && AreDistinct(service.adapters), "adapters",
             "must be at most 256 different names");
  spec.Check(!spec.Has("adapters") || service.slo.CountsTokens(), "adapters",
             "needs slo.firstToken and slo.perToken");
  spec.Object("accuracy", [&](Fields& accuracy) {
    accuracy.Read("floor", service.accuracy.floor, kAnyNumber);
    accuracy.Read("mean", service.accuracy.mean, kAnyNumber);
    accuracy.Check(service.accuracy.floor || service.accuracy.mean, "", "needs floor, mean or both");
  });
  spec.Object("gateway", [&](Fields& gateway) {
    gateway.Read("replicas", service.gateway.replicas, Range{.min = 1, .max = 32});
    gateway.Read("shared", service.gateway.shared);
    gateway.Read("serviceAccountName", service.gateway.service_account_name);
    gateway.Quantity("maxBodySize", service.gateway.max_body_bytes);
    gateway.Quantity("maxBufferedSize", service.gateway.max_buffered_bytes);
    gateway.Quantity("maxBatchWork", service.gateway.max_batch_work);
    gateway.Object("apiKeys", [&](Fields& keys) {
      keys.Require("secretName", service.gateway.api_keys, kRequiredText);
      keys.Check(IsObjectName(service.gateway.api_keys), "secretName", "must be a Secret's name");
    });
    gateway.Read("public", service.gateway.is_public);
    gateway.Read("idempotent", service.gateway.idempotent);
    gateway.Object("podTemplate", [](Fields& pod) {
      pod.IgnoreOthers();
      for (const char* key : {"metadata", "spec"}) pod.Object(key, [](Fields&) {});
    });
    gateway.Read("podTemplate", service.gateway.pod_template);
    service.gateway.pod_template = WithoutNulls(service.gateway.pod_template);
  });
  spec.Object("rollout", [&](Fields& rollout) {
    rollout.Read("maxUnavailable", service.max_unavailable, Range{.max = 10'000});
    ReadCanarySettings(rollout, service.canary);
  });
  spec.Object("service", [&](Fields& fields) {
    fields.Read("name", service.service.name);
    fields.Check(IsServiceName(service.service.name, 63), "name",
                 "must start with a letter and be a DNS label");
    fields.Check(service.service.name != service.name + kReplicasSuffix, "name",
                 "is taken by the replicas' headless Service");
    fields.Read("port", service.service.port, kPort);
    fields.Read("grpcPort", service.service.grpc_port, kPort);
    fields.Check(service.service.grpc_port != service.service.port, "grpcPort",
                 "must differ from port, which takes gRPC too");
    fields.Read("annotations", service.service.annotations);
  });
  spec.Object("profiling",
              [&](Fields& fields) { ReadProfiling(fields, service.slo, service.profiling.emplace()); });
  spec.Each("schedule", [&](Fields& entry) { service.schedule.push_back(ReadScheduleEntry(entry)); }, 64);
  ReadVariants(spec, service);
  ReadLimits(spec, service);
  ReadMode(spec, service);
}

}  // namespace

const Variant* InferenceService::FindVariant(std::string_view variant) const {
  const auto found = std::ranges::find(variants, variant, &Variant::name);
  return found == variants.end() ? nullptr : &*found;
}

Result<InferenceService> ParseInferenceService(const Json& object) {
  if (const Result<> checked = CheckBulk(At(object, "/spec"), kMaxValues); !checked.ok())
    return Fail("spec: {}", checked.error().message);
  InferenceService service;
  const Result<> read =
      Fields::ParseResource(object, service.ns, service.name, [&](Fields& spec) { ReadSpec(spec, service); });
  if (!read.ok()) return read.error();
  if (!IsServiceName(service.name, kMaxServiceNameLength)) {
    return Fail("metadata.name: must start with a letter and be a DNS label of at most {} characters",
                kMaxServiceNameLength);
  }
  service.uid = TextAt(object, "/metadata/uid");
  service.generation = static_cast<int64_t>(NumberAt(object, "/metadata/generation"));
  return service;
}

}  // namespace spillway
