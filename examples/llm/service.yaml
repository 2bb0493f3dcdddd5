# A small language model on llama-server, beside a hosted API. `make demo-llm` runs it.
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: one-core}
spec:
  nodes:
    selector: {node.kubernetes.io/instance-type: one-core}
    allocatable: {cpu: "1", memory: 2Gi}
    pricePerHour: 0.04
    startup: 10s
    max: 1  # The demo's servers do real work, and the API takes a second core.
    scaling: ScaleTarget
    scaleTargetRef: {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, namespace: default, name: one-core}
---
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: hosted-api}
spec:
  serverless:
    provider: OpenAI
    pricePerMillionInputTokens: 0.50
    pricePerMillionOutputTokens: 1.50
    maxConcurrency: 4
---
apiVersion: spillway.dev/v1alpha1
kind: InferenceService
metadata: {name: chat}
spec:
  protocol: OpenAI
  slo: {firstToken: 6s, perToken: 400ms, percentile: 99}
  limits: {maxCostPerHour: 2, minReplicas: 1}
  service: {port: 8000}
  variants:
  - name: q8
    pools: [one-core]
    template:
      spec:
        containers:
        - name: server
          image: llama-server:dev
          args: [--host, $(POD_IP), --port, "8080", --alias, chat, --parallel, "4", --kv-unified, --cache-ram, "0", --ctx-size, "8192"]
          env:
          - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
          - {name: MKL_NUM_THREADS, value: "1"}
          ports: [{containerPort: 8080}]
          resources: {requests: {cpu: "1", memory: 1Gi}}
    endpoints:
    # The demo starts a second server as the API, and puts its address here.
    - name: hosted
      pool: hosted-api
      url: https://llm.api.example/v1
      modelName: smollm2-135m-instruct
      auth:
        header: {name: Authorization, prefix: "Bearer ", secretKeyRef: {name: hosted-api, key: token}}
