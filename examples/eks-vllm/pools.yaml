# List prices. README.md gives their sources.
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: g6e-xlarge}
spec:
  nodes:
    selector: {karpenter.sh/nodepool: l40s}
    tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
    allocatable: {cpu: 3700m, memory: 28Gi, nvidia.com/gpu: "1"}  # An estimate; `spillway pools suggest` reads yours.
    pricePerHour: 1.861
    startup: 200s
    linger: 1m  # The NodePool's consolidateAfter.
    max: 8
---
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: fireworks}
spec:
  serverless:
    provider: OpenAI
    pricePerMillionInputTokens: 0.10
    pricePerMillionOutputTokens: 0.10
    maxRequestsPerMinute: 600  # Put your account's limits here.
    maxTokensPerMinute: 1000000
    maxConcurrency: 200
