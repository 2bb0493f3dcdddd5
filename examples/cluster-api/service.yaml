apiVersion: spillway.dev/v1alpha1
kind: InferenceService
metadata: {name: minilm}
spec:
  slo: {latency: 300ms, percentile: 99}
  limits: {maxCostPerHour: 2}
  variants:
  - name: fp32
    revision: "1"
    pools: [c6i-large]
    template:
      spec:
        containers:
        - name: server
          image: registry.example/minilm:1
          ports: [{containerPort: 8080}]
          resources: {requests: {cpu: 750m, memory: 1Gi}}
          readinessProbe: {httpGet: {path: /v2/health/ready, port: 8080}, periodSeconds: 2}
    endpoints:
    - name: one-core
      pool: knative
      url: http://minilm-spill.default.svc.cluster.local  # The Knative Service's status.address.url.
      resources: {cpu: "1"}
      concurrency: 1  # Its containerConcurrency.
      minScale: 4     # Its min-scale.
