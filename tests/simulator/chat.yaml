# A made-up language model. A full replica answers about ten usual chats a second, for a quarter of the API's price.
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: gpu}
spec:
  nodes:
    selector: {type: gpu}
    allocatable: {cpu: "4", memory: 30Gi, nvidia.com/gpu: "1"}
    pricePerHour: 2
    startup: 60s
    max: 100
---
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: api}
spec:
  serverless:
    provider: OpenAI
    pricePerMillionInputTokens: 0.2
    pricePerMillionOutputTokens: 0.6
    maxConcurrency: 5000
---
apiVersion: spillway.dev/v1alpha1
kind: InferenceService
metadata: {name: chat}
spec:
  protocol: OpenAI
  slo: {firstToken: 1500ms, perToken: 80ms}
  limits: {maxCostPerHour: 200}
  variants:
  - name: full
    pools: [gpu]
    template: {spec: {containers: [{name: server, image: "chat:1", ports: [{containerPort: 8000}]}]}}
    endpoints: [{name: hosted, pool: api, url: "https://chat.example/v1", modelName: theirs}]
---
apiVersion: spillway.dev/v1alpha1
kind: ModelProfile
metadata: {name: chat-gpu}
spec:
  service: chat
  variant: full
  pool: gpu
  unit: Tokens
  shapes:
  - resources: {cpu: "4", memory: 16Gi, nvidia.com/gpu: "1"}
    concurrency: 128
    startup: 40s
    cacheTokens: 120000
    iteration: {maxTokens: 512, baseMs: 15, tokenMs: 0.05, sequenceMs: 0.03, contextMs: 0.00015, attentionMs: 0.000002}
---
apiVersion: spillway.dev/v1alpha1
kind: ModelProfile
metadata: {name: chat-api}
spec:
  service: chat
  variant: full
  pool: api
  unit: Tokens
  shapes: [{endpoint: hosted, firstToken: {p50: 300ms, p99: 500ms}, perToken: {p50: 12ms, p99: 20ms}}]
