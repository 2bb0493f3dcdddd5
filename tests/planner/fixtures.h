#pragma once

#include <gmock/gmock.h>

#include "lib/api/manifest.h"

namespace spillway {

// A node does 25 requests a second of `heavy` or 100 of `light`. A function costs about 2.5 times as much a
// request.
inline constexpr std::string_view kFixture = R"(
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: small}
spec:
  nodes: {selector: {size: small}, allocatable: {cpu: 2, memory: 4Gi}, pricePerHour: 0.1, startup: 80s, max: 100}
---
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: functions}
spec:
  serverless: {provider: Http, pricePerGiBSecond: 0.00002, pricePerMillionRequests: 0.4}
---
apiVersion: spillway.dev/v1alpha1
kind: InferenceService
metadata: {name: tag}
spec:
  slo: {latency: 300ms}
  limits: {maxCostPerHour: 50}
  variants:
  - name: heavy
    accuracy: 80
    pools: [small]
    template: {spec: {containers: [{name: server, image: heavy, ports: [{containerPort: 8000}]}]}}
    endpoints: [{name: copy, pool: functions, url: "https://heavy.example", resources: {memory: 3Gi}}]
  - name: light
    accuracy: 70
    pools: [small]
    template: {spec: {containers: [{name: server, image: light, ports: [{containerPort: 8000}]}]}}
---
apiVersion: spillway.dev/v1alpha1
kind: ModelProfile
metadata: {name: heavy}
spec:
  {service: tag, variant: heavy, pool: small,
   shapes: [{resources: {cpu: 2}, startup: 10s, batches: [{size: 1, p50: 40ms, p99: 40ms}]}]}
---
apiVersion: spillway.dev/v1alpha1
kind: ModelProfile
metadata: {name: light}
spec:
  {service: tag, variant: light, pool: small,
   shapes: [{resources: {cpu: 2}, startup: 10s, batches: [{size: 1, p50: 10ms, p99: 10ms}]}]}
---
apiVersion: spillway.dev/v1alpha1
kind: ModelProfile
metadata: {name: function}
spec:
  {service: tag, variant: heavy, pool: functions,
   shapes: [{endpoint: copy, startup: 3s, batches: [{size: 1, p50: 40ms, p99: 40ms}]}]}
)";

// The fixture's resources, to be edited by a test.
struct Fixture : Manifests {
  Fixture() { EXPECT_TRUE(AddManifests(kFixture, "fixture", *this).ok()); }

  InferenceService& service() { return services[0]; }
  NodePool& nodes(const std::string& pool = "small") { return pools.at(pool).nodes.value(); }
  ServerlessPool& functions() { return pools.at("functions").serverless.value(); }
  std::vector<Shape>& heavy_shapes() { return profiles[0].shapes; }

  void RemoveEndpoint() {
    service().variants[0].endpoints.clear();
    service().limits.min_replicas = 1;
  }

  // Lets `heavy` also run on a copy of the node pool, at another price.
  NodePool& AddPool(const std::string& name, double price) {
    (pools[name] = pools.at("small")).name = name;
    service().variants[0].pools.push_back(name);
    profiles.push_back(profiles[0]);
    profiles.back().pool = name;
    nodes(name).price_per_hour = price;
    return nodes(name);
  }
};

inline Shape ShapeOf(double cores, int concurrency, const std::map<int, Seconds>& batches) {
  Shape shape{.resources = {{"cpu", cores}}, .concurrency = concurrency, .startup = 10s};
  for (const auto& [size, time] : batches) shape.batches.push_back({.size = size, .p50 = time, .p99 = time});
  return shape;
}

}  // namespace spillway
