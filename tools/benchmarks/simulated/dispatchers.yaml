# A small ranking model on many nodes, with a function copy. The figures are made up.
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: nodes}
spec:
  nodes: {selector: {size: large}, allocatable: {cpu: "8", memory: 14Gi}, pricePerHour: 0.34, startup: 100s, max: 1000}
---
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: functions}
spec:
  serverless:
    {provider: AwsLambda, pricePerGiBSecond: 0.0000166667, pricePerMillionRequests: 0.20, networkDelay: 20ms, maxConcurrency: 3000}
---
apiVersion: spillway.dev/v1alpha1
kind: InferenceService
metadata: {name: rank}
spec:
  slo: {latency: 150ms}
  limits: {maxCostPerHour: 1000, maxReplicas: 1000}
  variants:
  - name: only
    pools: [nodes]
    template: {spec: {containers: [{name: server, image: rank, ports: [{containerPort: 8080}]}]}}
    endpoints: [{name: copy, pool: functions, url: "https://rank.example", resources: {memory: 3538Mi}}]
---
apiVersion: spillway.dev/v1alpha1
kind: ModelProfile
metadata: {name: rank-nodes}
spec:
  service: rank
  variant: only
  pool: nodes
  shapes:
  - resources: {cpu: "2", memory: 2Gi}
    startup: 10s
    batches: [{size: 1, p50: 3ms, p99: 4ms}, {size: 8, p50: 9ms, p99: 12ms}, {size: 32, p50: 30ms, p99: 40ms}]
---
apiVersion: spillway.dev/v1alpha1
kind: ModelProfile
metadata: {name: rank-functions}
spec: {service: rank, variant: only, pool: functions, shapes: [{endpoint: copy, startup: 2s, batches: [{size: 1, p50: 3ms, p99: 4ms}, {size: 8, p50: 9ms, p99: 12ms}, {size: 32, p50: 30ms, p99: 40ms}]}]}
