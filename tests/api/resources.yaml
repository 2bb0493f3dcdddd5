# One valid resource of each shape. The tests of the parsers and of the CRDs make their inputs by editing these.
apiVersion: spillway.dev/v1alpha1
kind: InferenceService
metadata: {name: service}
spec:
  slo: {latency: 300ms}
  limits: {maxCostPerHour: 5}
  accuracy: {floor: 70}
  gateway: {podTemplate: {metadata: {labels: {team: vision}}}}
  rollout: {}
  schedule: [{start: "09:00", duration: 8h, timeZone: Europe/Berlin, requestsPerSecond: 40}]
  recommend: {targetRef: {name: model}}
  profiling: {samples: {configMap: samples}, budget: {}, cores: [1]}
  service: {}
  variants:
  - name: int8
    accuracy: 76.1
    pools: [nodes]
    template:
      metadata:
        creationTimestamp: null
        labels: {team: vision}
      spec:
        terminationGracePeriodSeconds: 60.0
        automountServiceAccountToken: no
        volumes: [{name: scratch, emptyDir: {}}, {name: key, secret: {secretName: key, defaultMode: 0440}}]
        containers:
        - name: server
          image: model:1
          env: [{name: NOTE, value: "a <b> & \u00e9"}]
          ports: [{containerPort: 8000, name: http}, {containerPort: 8001}]
          resources: {requests: {cpu: 0.5}, limits: {cpu: 2, memory: 1024Mi}}
        - {name: sidecar, image: sidecar:1, ports: null}
    endpoints:
    - name: large
      pool: functions
      url: https://model.example/stage
      auth: {header: {secretKeyRef: {name: model, key: token}}}
---
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: nodes}
spec:
  nodes:
    selector: {type: large}
    tolerations: [{key: gpu, operator: Exists}]
    allocatable: {cpu: 2, memory: 3Gi}
    pricePerHour: 0.085
    scaling: ScaleTarget
    scaleTargetRef: {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, namespace: a, name: b}
---
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: functions}
spec:
  namespaceSelector: {matchLabels: {team: vision}, matchExpressions: [{key: tier, operator: In, values: [a]}]}
  serverless: {provider: Http}
---
apiVersion: spillway.dev/v1alpha1
kind: ModelProfile
metadata: {name: profile}
spec:
  service: service
  variant: int8
  pool: nodes
  shapes:
  - resources: {cpu: 500m}
    batches:
    - {size: 2, p50: 12ms, p99: 15ms}
    - {size: 1, p50: 10ms, p99: 10ms}
    - {size: 4, failure: OutOfMemory}
    - {size: 8, p50: 1s, p99: 2s}
