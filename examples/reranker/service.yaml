apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: c6i-large}
spec:
  nodes:
    selector: {node.kubernetes.io/instance-type: c6i.large}
    allocatable: {cpu: "2", memory: 3Gi}
    pricePerHour: 0.085
    startup: 100s
    max: 100
---
apiVersion: spillway.dev/v1alpha1
kind: InferenceService
metadata: {name: rerank}
spec:
  slo: {latency: 500ms, percentile: 99}
  protocol: OpenInference
  variants:
  - name: minilm
    pools: [c6i-large]
    template:
      spec:
        containers:
        - name: server
          image: registry.example/rerank:1   # Runs server.py.
          args: [--host=]  # Every address, of IPv4 and of IPv6.
          ports: [{containerPort: 8080}]
          resources: {requests: {cpu: "1", memory: 768Mi}}
          readinessProbe: {httpGet: {path: /v2/models/rerank/ready, port: 8080}}
