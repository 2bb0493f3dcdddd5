# Each service is a copy of this, under another NAME. The batch times are made up, and nothing calls the URL.
apiVersion: spillway.dev/v1alpha1
kind: InferenceService
metadata: {name: NAME}
spec:
  slo: {latency: 400ms}
  accuracy: {floor: 98}
  limits: {maxCostPerHour: 10}
  variants:
  - name: fp32
    accuracy: 100
    pools: [nodes]
    template: &template
      metadata:
        labels: {app.kubernetes.io/name: NAME}
      spec:
        containers:
        - name: server
          image: registry.example/NAME:1
          args: [--model=/models/NAME, --port=8080]
          env: [{name: LOG_LEVEL, value: warning}]
          ports: [{name: http, containerPort: 8080}]
          resources: {requests: {cpu: "2", memory: 2Gi}, limits: {memory: 2Gi}}
          readinessProbe: {httpGet: {path: /v2/health/ready, port: 8080}}
  - name: int8
    accuracy: 99
    pools: [nodes]
    template: *template
    endpoints:
    - {name: function, pool: functions, url: "https://NAME.functions.example", resources: {memory: 3538Mi}}
---
apiVersion: spillway.dev/v1alpha1
kind: ModelProfile
metadata: {name: NAME-fp32-nodes}
spec:
  service: NAME
  variant: fp32
  pool: nodes
  shapes:
  - resources: {cpu: "2", memory: 2Gi}
    startup: 15s
    batches: [{size: 1, p50: 80ms, p99: 100ms}, {size: 2, p50: 135ms, p99: 165ms}, {size: 4, p50: 245ms, p99: 300ms}]
  - resources: {cpu: "4", memory: 2Gi}
    startup: 15s
    batches: [{size: 1, p50: 55ms, p99: 70ms}, {size: 2, p50: 85ms, p99: 105ms}, {size: 4, p50: 145ms, p99: 180ms}]
---
apiVersion: spillway.dev/v1alpha1
kind: ModelProfile
metadata: {name: NAME-int8-nodes}
spec:
  service: NAME
  variant: int8
  pool: nodes
  shapes:
  - resources: {cpu: "2", memory: 2Gi}
    startup: 15s
    batches: [{size: 1, p50: 45ms, p99: 57ms}, {size: 2, p50: 75ms, p99: 92ms}, {size: 4, p50: 135ms, p99: 165ms}]
  - resources: {cpu: "4", memory: 2Gi}
    startup: 15s
    batches: [{size: 1, p50: 32ms, p99: 41ms}, {size: 2, p50: 50ms, p99: 62ms}, {size: 4, p50: 85ms, p99: 104ms}]
---
apiVersion: spillway.dev/v1alpha1
kind: ModelProfile
metadata: {name: NAME-int8-functions}
spec:
  service: NAME
  variant: int8
  pool: functions
  shapes:
  - endpoint: function
    startup: 3s
    batches: [{size: 1, p50: 48ms, p99: 65ms}]
