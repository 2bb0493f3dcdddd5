# What Spillway 0.1.0, commit 1ca7538, stored for two services under load. tests/upgrade/live.py recorded it.
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata:
  creationTimestamp: '2027-01-02T17:18:05Z'
  finalizers: [spillway.dev/nodes]
  generation: 1
  managedFields:
  - apiVersion: spillway.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:nodes:
          f:allocatable:
            f:cpu: {}
          f:max: {}
          f:minimumBilled: {}
          f:pricePerHour: {}
          f:scaleTargetRef:
            f:apiVersion: {}
            f:kind: {}
            f:name: {}
            f:namespace: {}
          f:scaling: {}
          f:selector:
            f:node.kubernetes.io/instance-type: {}
          f:startup: {}
    manager: sandbox
    operation: Apply
    time: '2027-01-02T17:18:05Z'
  - apiVersion: spillway.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"spillway.dev/nodes": {}
    manager: Python
    operation: Update
    time: '2027-01-02T17:18:07Z'
  - apiVersion: spillway.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:allocatable:
          .: {}
          f:cpu: {}
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:costPerHour: {}
        f:desiredNodes: {}
        f:nodes: {}
        f:observedGeneration: {}
        f:readyNodes: {}
    manager: Python
    operation: Update
    subresource: status
    time: '2027-01-02T17:18:10Z'
  name: bare
  resourceVersion: '535'
  uid: b01e70ab-89c7-4226-ae83-e12f66dc0a38
spec:
  nodes:
    allocatable: {cpu: '2'}
    linger: 0s
    max: 8
    min: 0
    minimumBilled: 0s
    pricePerHour: 0.36
    scaleTargetRef: {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, name: bare, namespace: default}
    scaling: ScaleTarget
    selector: {node.kubernetes.io/instance-type: bare}
    spot: false
    startup: 5s
status:
  allocatable: {cpu: '2'}
  conditions:
  - {lastTransitionTime: '2027-01-02T17:18:06Z', message: '', observedGeneration: 1, reason: Valid, status: 'True',
    type: Ready}
  costPerHour: 0.72
  desiredNodes: 2
  nodes: 2
  observedGeneration: 1
  readyNodes: 2
---
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata:
  creationTimestamp: '2027-01-02T17:17:59Z'
  finalizers: [spillway.dev/nodes]
  generation: 1
  managedFields:
  - apiVersion: spillway.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:nodes:
          f:allocatable:
            f:cpu: {}
          f:max: {}
          f:minimumBilled: {}
          f:pricePerHour: {}
          f:scaleTargetRef:
            f:apiVersion: {}
            f:kind: {}
            f:name: {}
            f:namespace: {}
          f:scaling: {}
          f:selector:
            f:node.kubernetes.io/instance-type: {}
          f:startup: {}
    manager: sandbox
    operation: Apply
    time: '2027-01-02T17:17:59Z'
  - apiVersion: spillway.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:finalizers:
          .: {}
          v:"spillway.dev/nodes": {}
    manager: Python
    operation: Update
    time: '2027-01-02T17:17:59Z'
  - apiVersion: spillway.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:allocatable:
          .: {}
          f:cpu: {}
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:costPerHour: {}
        f:desiredNodes: {}
        f:nodes: {}
        f:observedGeneration: {}
        f:readyNodes: {}
    manager: Python
    operation: Update
    subresource: status
    time: '2027-01-02T17:18:02Z'
  name: spilling
  resourceVersion: '405'
  uid: 4dccb9fa-3d3e-42ac-bcc3-5f2f7c69eceb
spec:
  nodes:
    allocatable: {cpu: '2'}
    linger: 0s
    max: 8
    min: 0
    minimumBilled: 0s
    pricePerHour: 0.36
    scaleTargetRef: {apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, name: spilling, namespace: default}
    scaling: ScaleTarget
    selector: {node.kubernetes.io/instance-type: spilling}
    spot: false
    startup: 5s
status:
  allocatable: {cpu: '2'}
  conditions:
  - {lastTransitionTime: '2027-01-02T17:17:59Z', message: '', observedGeneration: 1, reason: Valid, status: 'True',
    type: Ready}
  costPerHour: 0.72
  desiredNodes: 2
  nodes: 2
  observedGeneration: 1
  readyNodes: 2
---
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata:
  creationTimestamp: '2027-01-02T17:17:59Z'
  generation: 1
  managedFields:
  - apiVersion: spillway.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:serverless:
          f:idleLifetime: {}
          f:maxConcurrency: {}
          f:pricePerGiBSecond: {}
          f:provider: {}
    manager: sandbox
    operation: Apply
    time: '2027-01-02T17:17:59Z'
  - apiVersion: spillway.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
    manager: Python
    operation: Update
    subresource: status
    time: '2027-01-02T17:17:59Z'
  name: spilling-functions
  resourceVersion: '305'
  uid: b86c92dd-bcbf-4220-9763-0ec1182b062b
spec:
  serverless: {billingIncrement: 1ms, idleLifetime: 6s, maxConcurrency: 32, maxPayload: 4608Ki, networkDelay: 20ms,
    pricePerGiBSecond: 0.001, provider: Http}
status:
  conditions:
  - {lastTransitionTime: '2027-01-02T17:17:59Z', message: '', observedGeneration: 1, reason: Valid, status: 'True',
    type: Ready}
  observedGeneration: 1
---
apiVersion: spillway.dev/v1alpha1
kind: ModelProfile
metadata:
  creationTimestamp: '2027-01-02T17:17:59Z'
  generation: 1
  managedFields:
  - apiVersion: spillway.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:pool: {}
        f:service: {}
        f:shapes: {}
        f:variant: {}
    manager: sandbox
    operation: Apply
    time: '2027-01-02T17:17:59Z'
  name: first-spilling
  namespace: spilling
  resourceVersion: '300'
  uid: 284c97b7-c5c8-4539-95d8-5722e374c207
spec:
  pool: spilling
  service: spilling
  shapes:
  - batches:
    - {p50: 0.3s, p99: 0.33s, size: 1}
    - {p50: 0.3s, p99: 0.33s, size: 2}
    concurrency: 1
    resources: {cpu: '2'}
    startup: 1s
  variant: first
---
apiVersion: spillway.dev/v1alpha1
kind: ModelProfile
metadata:
  creationTimestamp: '2027-01-02T17:17:59Z'
  generation: 1
  managedFields:
  - apiVersion: spillway.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:pool: {}
        f:service: {}
        f:shapes: {}
        f:variant: {}
    manager: sandbox
    operation: Apply
    time: '2027-01-02T17:17:59Z'
  name: first-spilling-functions
  namespace: spilling
  resourceVersion: '303'
  uid: f8ef9314-2b70-420e-a0ef-52637361c5a1
spec:
  pool: spilling-functions
  service: spilling
  shapes:
  - batches:
    - {p50: 0.3s, p99: 0.33s, size: 1}
    - {p50: 0.3s, p99: 0.33s, size: 2}
    concurrency: 1
    endpoint: function
    startup: 3s
  variant: first
---
apiVersion: spillway.dev/v1alpha1
kind: InferenceService
metadata:
  creationTimestamp: '2027-01-02T17:18:06Z'
  generation: 1
  managedFields:
  - apiVersion: spillway.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:limits:
          f:maxCostPerHour: {}
          f:maxReplicas: {}
          f:minReplicas: {}
        f:service:
          f:port: {}
        f:slo:
          f:latency: {}
        f:variants:
          k:{"name":"first"}:
            .: {}
            f:name: {}
            f:pools:
              v:"bare": {}
            f:template:
              f:spec:
                f:automountServiceAccountToken: {}
                f:containers: {}
    manager: sandbox
    operation: Apply
    time: '2027-01-02T17:18:06Z'
  - apiVersion: spillway.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:childrenHash: {}
        f:conditions:
          .: {}
          k:{"type":"MeetingSLO"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Profiled"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"RolledOut"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:explanation:
          .: {}
          f:costPerHour: {}
          f:fleet: {}
          f:meanRowsPerSecond: {}
          f:requiredRowsPerSecond: {}
          f:runnersUp: {}
          f:unused: {}
          f:whatIf: {}
          f:windowSeconds: {}
        f:observed:
          .: {}
          f:callsCostLastHour: {}
          f:costPerHour: {}
          f:inTime: {}
          f:latency: {}
          f:requestsPerSecond: {}
          f:spilled: {}
        f:observedGeneration: {}
        f:plan:
          .: {}
          f:endpoints: {}
          f:groups: {}
          f:message: {}
          f:nodeCostPerHour: {}
          f:reason: {}
          f:summary: {}
        f:url: {}
    manager: Python
    operation: Update
    subresource: status
    time: '2027-01-02T17:18:12Z'
  name: bare
  namespace: bare
  resourceVersion: '559'
  uid: 7fa1f047-20f0-441e-91b0-6fd0fcfa62b8
spec:
  limits: {maxCostPerHour: 1000, maxReplicas: 2, minReplicas: 2}
  mode: Manage
  protocol: OpenInference
  service: {port: 8000}
  slo: {latency: 2s, percentile: 99}
  variants:
  - name: first
    pools: [bare]
    template:
      spec:
        automountServiceAccountToken: false
        containers:
        - args: [$(POD_IP), moods]
          env:
          - name: POD_IP
            valueFrom:
              fieldRef: {fieldPath: status.podIP}
          image: model
          name: server
          ports:
          - {containerPort: 8080}
          resources:
            requests: {cpu: '2'}
status:
  childrenHash: 4a871eca1d
  conditions:
  - {lastTransitionTime: '2027-01-02T17:18:12Z', message: '', observedGeneration: 1, reason: Serving, status: 'True',
    type: Ready}
  - {lastTransitionTime: '2027-01-02T17:18:12Z', message: '', observedGeneration: 1, reason: Complete, status: 'True',
    type: RolledOut}
  - {lastTransitionTime: '2027-01-02T17:18:09Z', message: '', observedGeneration: 1, reason: InTime, status: 'True',
    type: MeetingSLO}
  - {lastTransitionTime: '2027-01-02T17:18:06Z', message: 'Variant first has no profile for pool bare as it now
      stands; set spec.profiling, or run spillway profile.', observedGeneration: 1, reason: ProfileMissing, status: 'False',
    type: Profiled}
  explanation:
    costPerHour: 0.72
    fleet: 2 x first on bare (cpu 2, batch 1)
    meanRowsPerSecond: 0
    requiredRowsPerSecond: 0
    runnersUp:
    - {costPerHour: 0.36, fleet: '1 x first on bare (cpu 2, batch 1)', reason: 'It is outside spec.limits, or the
        pool has no room for it.'}
    - {costPerHour: 1.08, fleet: '3 x first on bare (cpu 2, batch 1)', reason: 'It is outside spec.limits, or the
        pool has no room for it.'}
    unused: ['Variant first has no profile for pool bare as it now stands; set spec.profiling, or run spillway profile.']
    whatIf:
    - {change: 'slo.latency: 3s', fleet: '2 x first on bare (cpu 2, batch 1)', savingPerHour: 0}
    - {change: 'slo.latency: 4s', fleet: '2 x first on bare (cpu 2, batch 1)', savingPerHour: 0}
    windowSeconds: 0
  observed: {callsCostLastHour: 0, costPerHour: 0.72, inTime: 1, latency: 0s, requestsPerSecond: 0, spilled: 0}
  observedGeneration: 1
  plan:
    endpoints: []
    groups:
    - accuracy: 0
      batchSize: 1
      batches: []
      concurrency: 1
      modelName: bare
      name: 5685541c3f
      parameters: {}
      pool: bare
      port: 8080
      pricePerGBTransferred: 0
      replicas: 2
      resources: {cpu: '2'}
      retiring: false
      share: 1
      startup: 5s
      variant: first
    message: 2 x first at $0.720/h, with no traffic seen yet.
    nodeCostPerHour: 0.72
    reason: Created
    summary: 2 x first
  url: http://bare.bare.svc:8000
---
apiVersion: spillway.dev/v1alpha1
kind: InferenceService
metadata:
  creationTimestamp: '2027-01-02T17:17:59Z'
  generation: 1
  managedFields:
  - apiVersion: spillway.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:limits:
          f:maxCostPerHour: {}
          f:maxReplicas: {}
          f:minReplicas: {}
        f:service:
          f:port: {}
        f:slo:
          f:latency: {}
        f:variants:
          k:{"name":"first"}:
            .: {}
            f:endpoints:
              k:{"name":"function"}:
                .: {}
                f:name: {}
                f:pool: {}
                f:resources:
                  f:memory: {}
                f:url: {}
            f:name: {}
            f:pools:
              v:"spilling": {}
            f:template:
              f:spec:
                f:automountServiceAccountToken: {}
                f:containers: {}
    manager: sandbox
    operation: Apply
    time: '2027-01-02T17:17:59Z'
  - apiVersion: spillway.dev/v1alpha1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:childrenHash: {}
        f:conditions:
          .: {}
          k:{"type":"MeetingSLO"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Profiled"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Ready"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"RolledOut"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:explanation:
          .: {}
          f:costPerHour: {}
          f:fleet: {}
          f:meanRowsPerSecond: {}
          f:requiredRowsPerSecond: {}
          f:runnersUp: {}
          f:unused: {}
          f:whatIf: {}
          f:windowSeconds: {}
        f:observed:
          .: {}
          f:callsCostLastHour: {}
          f:costPerHour: {}
          f:inTime: {}
          f:latency: {}
          f:requestsPerSecond: {}
          f:spilled: {}
        f:observedGeneration: {}
        f:plan:
          .: {}
          f:endpoints: {}
          f:groups: {}
          f:message: {}
          f:nodeCostPerHour: {}
          f:reason: {}
          f:summary: {}
        f:url: {}
    manager: Python
    operation: Update
    subresource: status
    time: '2027-01-02T17:18:06Z'
  name: spilling
  namespace: spilling
  resourceVersion: '432'
  uid: b600f511-325f-4cba-bea3-6d4824ddf647
spec:
  limits: {maxCostPerHour: 1000, maxReplicas: 2, minReplicas: 2}
  mode: Manage
  protocol: OpenInference
  service: {port: 8000}
  slo: {latency: 2s, percentile: 99}
  variants:
  - endpoints:
    - concurrency: 1
      name: function
      pool: spilling-functions
      resources: {memory: 1Gi}
      url: http://endpoint.example
    name: first
    pools: [spilling]
    template:
      spec:
        automountServiceAccountToken: false
        containers:
        - args: [$(POD_IP), moods]
          env:
          - name: POD_IP
            valueFrom:
              fieldRef: {fieldPath: status.podIP}
          image: model
          name: server
          ports:
          - {containerPort: 8080}
          resources:
            requests: {cpu: '2'}
status:
  childrenHash: f7adf90663
  conditions:
  - {lastTransitionTime: '2027-01-02T17:18:01Z', message: '', observedGeneration: 1, reason: Serving, status: 'True',
    type: Ready}
  - {lastTransitionTime: '2027-01-02T17:18:04Z', message: '', observedGeneration: 1, reason: Complete, status: 'True',
    type: RolledOut}
  - {lastTransitionTime: '2027-01-02T17:18:01Z', message: '', observedGeneration: 1, reason: InTime, status: 'True',
    type: MeetingSLO}
  - {lastTransitionTime: '2027-01-02T17:17:59Z', message: '', observedGeneration: 1, reason: Measured, status: 'True',
    type: Profiled}
  explanation:
    costPerHour: 0.72
    fleet: 2 x first on spilling (cpu 2, batch 2)
    meanRowsPerSecond: 0
    requiredRowsPerSecond: 0
    runnersUp:
    - {costPerHour: 0.36, fleet: '1 x first on spilling (cpu 2, batch 2)', reason: 'It is outside spec.limits, or
        the pool has no room for it.'}
    - {costPerHour: 1.08, fleet: '3 x first on spilling (cpu 2, batch 2)', reason: 'It is outside spec.limits, or
        the pool has no room for it.'}
    - {costPerHour: 0, fleet: no replicas, reason: 'It is outside spec.limits, or the pool has no room for it.'}
    unused: []
    whatIf:
    - {change: 'slo.latency: 3s', fleet: '2 x first on spilling (cpu 2, batch 2)', savingPerHour: 0}
    - {change: 'slo.latency: 4s', fleet: '2 x first on spilling (cpu 2, batch 2)', savingPerHour: 0}
    windowSeconds: 0
  observed: {callsCostLastHour: 0, costPerHour: 0.72, inTime: 1, latency: 0s, requestsPerSecond: 0, spilled: 0}
  observedGeneration: 1
  plan:
    endpoints:
    - accuracy: 0
      auth: {anonymous: false, forwardCredentials: false}
      batchSize: 2
      batches:
      - {p50: 300ms, p99: 330ms, size: 1}
      - {p50: 300ms, p99: 330ms, size: 2}
      billingIncrement: 1ms
      concurrency: 1
      idleLifetime: 6s
      maxInstances: 32
      maxPayload: 4608Ki
      modelName: spilling
      name: first/function
      networkDelay: 20ms
      perInstance: false
      pool: spilling-functions
      pricePerCall: 0
      pricePerGBTransferred: 0
      pricePerSecond: 0.001
      provider: Http
      startup: 3s
      url: http://endpoint.example
      variant: first
      warm: 6
    groups:
    - accuracy: 0
      batchSize: 2
      batches:
      - {p50: 300ms, p99: 330ms, size: 1}
      - {p50: 300ms, p99: 330ms, size: 2}
      concurrency: 1
      modelName: spilling
      name: 4a14770821
      parameters: {}
      pool: spilling
      port: 8080
      pricePerGBTransferred: 0
      replicas: 2
      resources: {cpu: '2'}
      retiring: false
      share: 1
      startup: 1s
      variant: first
    message: 2 x first at $0.720/h, with no traffic seen yet.
    nodeCostPerHour: 0.72
    reason: Created
    summary: 2 x first, 6 warm
  url: http://spilling.spilling.svc:8000
---
apiVersion: v1
kind: ServiceAccount
metadata:
  creationTimestamp: '2027-01-02T17:18:06Z'
  labels: {app.kubernetes.io/managed-by: spillway, spillway.dev/role: gateway, spillway.dev/service: bare}
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:app.kubernetes.io/managed-by: {}
          f:spillway.dev/role: {}
          f:spillway.dev/service: {}
        f:ownerReferences:
          k:{"uid":"7fa1f047-20f0-441e-91b0-6fd0fcfa62b8"}: {}
    manager: spillway
    operation: Apply
    time: '2027-01-02T17:18:06Z'
  name: bare-gateway
  namespace: bare
  ownerReferences:
  - {apiVersion: spillway.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: InferenceService, name: bare,
    uid: 7fa1f047-20f0-441e-91b0-6fd0fcfa62b8}
  resourceVersion: '436'
  uid: bead5633-aa42-4bd1-ba6d-c744b71f1a94
---
apiVersion: v1
kind: ServiceAccount
metadata:
  creationTimestamp: '2027-01-02T17:17:59Z'
  labels: {app.kubernetes.io/managed-by: spillway, spillway.dev/role: gateway, spillway.dev/service: spilling}
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:app.kubernetes.io/managed-by: {}
          f:spillway.dev/role: {}
          f:spillway.dev/service: {}
        f:ownerReferences:
          k:{"uid":"b600f511-325f-4cba-bea3-6d4824ddf647"}: {}
    manager: spillway
    operation: Apply
    time: '2027-01-02T17:17:59Z'
  name: spilling-gateway
  namespace: spilling
  ownerReferences:
  - {apiVersion: spillway.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: InferenceService, name: spilling,
    uid: b600f511-325f-4cba-bea3-6d4824ddf647}
  resourceVersion: '306'
  uid: 4491d43b-ceae-4379-9df6-8ffcdb5f97ab
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  creationTimestamp: '2027-01-02T17:18:06Z'
  labels: {app.kubernetes.io/managed-by: spillway, spillway.dev/role: gateway, spillway.dev/service: bare}
  managedFields:
  - apiVersion: rbac.authorization.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:app.kubernetes.io/managed-by: {}
          f:spillway.dev/role: {}
          f:spillway.dev/service: {}
        f:ownerReferences:
          k:{"uid":"7fa1f047-20f0-441e-91b0-6fd0fcfa62b8"}: {}
      f:roleRef: {}
      f:subjects: {}
    manager: spillway
    operation: Apply
    time: '2027-01-02T17:18:06Z'
  name: bare-gateway
  namespace: bare
  ownerReferences:
  - {apiVersion: spillway.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: InferenceService, name: bare,
    uid: 7fa1f047-20f0-441e-91b0-6fd0fcfa62b8}
  resourceVersion: '437'
  uid: 4b01a13f-6fe8-4605-a71f-0d7da0092fa3
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: spillway-gateway}
subjects:
- {kind: ServiceAccount, name: bare-gateway, namespace: bare}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  creationTimestamp: '2027-01-02T17:17:59Z'
  labels: {app.kubernetes.io/managed-by: spillway, spillway.dev/role: gateway, spillway.dev/service: spilling}
  managedFields:
  - apiVersion: rbac.authorization.k8s.io/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:app.kubernetes.io/managed-by: {}
          f:spillway.dev/role: {}
          f:spillway.dev/service: {}
        f:ownerReferences:
          k:{"uid":"b600f511-325f-4cba-bea3-6d4824ddf647"}: {}
      f:roleRef: {}
      f:subjects: {}
    manager: spillway
    operation: Apply
    time: '2027-01-02T17:17:59Z'
  name: spilling-gateway
  namespace: spilling
  ownerReferences:
  - {apiVersion: spillway.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: InferenceService, name: spilling,
    uid: b600f511-325f-4cba-bea3-6d4824ddf647}
  resourceVersion: '307'
  uid: 7be1b38a-0fa5-40c7-b646-856f115cc830
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: spillway-gateway}
subjects:
- {kind: ServiceAccount, name: spilling-gateway, namespace: spilling}
---
apiVersion: v1
kind: Service
metadata:
  creationTimestamp: '2027-01-02T17:18:06Z'
  labels: {app.kubernetes.io/managed-by: spillway, spillway.dev/role: gateway, spillway.dev/service: bare}
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations: {}
        f:labels:
          f:app.kubernetes.io/managed-by: {}
          f:spillway.dev/role: {}
          f:spillway.dev/service: {}
        f:ownerReferences:
          k:{"uid":"7fa1f047-20f0-441e-91b0-6fd0fcfa62b8"}: {}
      f:spec:
        f:ports:
          k:{"port":8000,"protocol":"TCP"}:
            .: {}
            f:name: {}
            f:port: {}
            f:targetPort: {}
        f:selector: {}
    manager: spillway
    operation: Apply
    time: '2027-01-02T17:18:06Z'
  name: bare
  namespace: bare
  ownerReferences:
  - {apiVersion: spillway.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: InferenceService, name: bare,
    uid: 7fa1f047-20f0-441e-91b0-6fd0fcfa62b8}
  resourceVersion: '440'
  uid: f117330e-2457-4ae6-afac-298945bb2b7a
spec:
  clusterIP: 127.105.121.130
  clusterIPs: [127.105.121.130]
  internalTrafficPolicy: Cluster
  ipFamilies: [IPv4]
  ipFamilyPolicy: SingleStack
  ports:
  - {name: http, port: 8000, protocol: TCP, targetPort: 8080}
  selector: {spillway.dev/role: gateway, spillway.dev/service: bare}
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: v1
kind: Service
metadata:
  creationTimestamp: '2027-01-02T17:18:06Z'
  labels: {app.kubernetes.io/managed-by: spillway, spillway.dev/role: replica, spillway.dev/service: bare}
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:app.kubernetes.io/managed-by: {}
          f:spillway.dev/role: {}
          f:spillway.dev/service: {}
        f:ownerReferences:
          k:{"uid":"7fa1f047-20f0-441e-91b0-6fd0fcfa62b8"}: {}
      f:spec:
        f:clusterIP: {}
        f:ports:
          k:{"port":8080,"protocol":"TCP"}:
            .: {}
            f:appProtocol: {}
            f:name: {}
            f:port: {}
        f:selector: {}
    manager: spillway
    operation: Apply
    time: '2027-01-02T17:18:06Z'
  name: bare-replicas
  namespace: bare
  ownerReferences:
  - {apiVersion: spillway.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: InferenceService, name: bare,
    uid: 7fa1f047-20f0-441e-91b0-6fd0fcfa62b8}
  resourceVersion: '454'
  uid: 61c605d1-749e-4a5a-97b5-388573cd420c
spec:
  clusterIP: None
  clusterIPs: [None]
  internalTrafficPolicy: Cluster
  ipFamilies: [IPv4]
  ipFamilyPolicy: SingleStack
  ports:
  - {appProtocol: http, name: http-8080, port: 8080, protocol: TCP, targetPort: 8080}
  selector: {spillway.dev/role: replica, spillway.dev/service: bare}
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: v1
kind: Service
metadata:
  creationTimestamp: '2027-01-02T17:17:59Z'
  labels: {app.kubernetes.io/managed-by: spillway, spillway.dev/role: gateway, spillway.dev/service: spilling}
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations: {}
        f:labels:
          f:app.kubernetes.io/managed-by: {}
          f:spillway.dev/role: {}
          f:spillway.dev/service: {}
        f:ownerReferences:
          k:{"uid":"b600f511-325f-4cba-bea3-6d4824ddf647"}: {}
      f:spec:
        f:ports:
          k:{"port":8000,"protocol":"TCP"}:
            .: {}
            f:name: {}
            f:port: {}
            f:targetPort: {}
        f:selector: {}
    manager: spillway
    operation: Apply
    time: '2027-01-02T17:17:59Z'
  name: spilling
  namespace: spilling
  ownerReferences:
  - {apiVersion: spillway.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: InferenceService, name: spilling,
    uid: b600f511-325f-4cba-bea3-6d4824ddf647}
  resourceVersion: '309'
  uid: 0ba65ec9-e6b8-463b-ba1c-1b9f82521e3f
spec:
  clusterIP: 127.105.88.207
  clusterIPs: [127.105.88.207]
  internalTrafficPolicy: Cluster
  ipFamilies: [IPv4]
  ipFamilyPolicy: SingleStack
  ports:
  - {name: http, port: 8000, protocol: TCP, targetPort: 8080}
  selector: {spillway.dev/role: gateway, spillway.dev/service: spilling}
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: v1
kind: Service
metadata:
  creationTimestamp: '2027-01-02T17:17:59Z'
  labels: {app.kubernetes.io/managed-by: spillway, spillway.dev/role: replica, spillway.dev/service: spilling}
  managedFields:
  - apiVersion: v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:app.kubernetes.io/managed-by: {}
          f:spillway.dev/role: {}
          f:spillway.dev/service: {}
        f:ownerReferences:
          k:{"uid":"b600f511-325f-4cba-bea3-6d4824ddf647"}: {}
      f:spec:
        f:clusterIP: {}
        f:ports:
          k:{"port":8080,"protocol":"TCP"}:
            .: {}
            f:appProtocol: {}
            f:name: {}
            f:port: {}
        f:selector: {}
    manager: spillway
    operation: Apply
    time: '2027-01-02T17:17:59Z'
  name: spilling-replicas
  namespace: spilling
  ownerReferences:
  - {apiVersion: spillway.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: InferenceService, name: spilling,
    uid: b600f511-325f-4cba-bea3-6d4824ddf647}
  resourceVersion: '326'
  uid: 90911355-477c-4432-a74e-d74b62f8e409
spec:
  clusterIP: None
  clusterIPs: [None]
  internalTrafficPolicy: Cluster
  ipFamilies: [IPv4]
  ipFamilyPolicy: SingleStack
  ports:
  - {appProtocol: http, name: http-8080, port: 8080, protocol: TCP, targetPort: 8080}
  selector: {spillway.dev/role: replica, spillway.dev/service: spilling}
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations: {deployment.kubernetes.io/revision: '1'}
  creationTimestamp: '2027-01-02T17:18:07Z'
  generation: 2
  labels: {app.kubernetes.io/managed-by: spillway, spillway.dev/group: 5685541c3f, spillway.dev/pool: bare, spillway.dev/role: replica,
    spillway.dev/service: bare, spillway.dev/variant: first}
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:app.kubernetes.io/managed-by: {}
          f:spillway.dev/group: {}
          f:spillway.dev/pool: {}
          f:spillway.dev/role: {}
          f:spillway.dev/service: {}
          f:spillway.dev/variant: {}
        f:ownerReferences:
          k:{"uid":"7fa1f047-20f0-441e-91b0-6fd0fcfa62b8"}: {}
      f:spec:
        f:revisionHistoryLimit: {}
        f:selector: {}
        f:template:
          f:metadata:
            f:labels:
              f:spillway.dev/group: {}
              f:spillway.dev/pool: {}
              f:spillway.dev/role: {}
              f:spillway.dev/service: {}
              f:spillway.dev/variant: {}
          f:spec:
            f:affinity:
              f:podAffinity:
                f:preferredDuringSchedulingIgnoredDuringExecution: {}
            f:automountServiceAccountToken: {}
            f:containers:
              k:{"name":"server"}:
                .: {}
                f:args: {}
                f:env:
                  k:{"name":"OMP_NUM_THREADS"}:
                    .: {}
                    f:name: {}
                    f:value: {}
                  k:{"name":"POD_IP"}:
                    .: {}
                    f:name: {}
                    f:valueFrom:
                      f:fieldRef: {}
                  k:{"name":"SPILLWAY_CONCURRENCY"}:
                    .: {}
                    f:name: {}
                    f:value: {}
                  k:{"name":"SPILLWAY_MAX_BATCH"}:
                    .: {}
                    f:name: {}
                    f:value: {}
                  k:{"name":"SPILLWAY_THREADS"}:
                    .: {}
                    f:name: {}
                    f:value: {}
                f:image: {}
                f:lifecycle:
                  f:preStop:
                    f:sleep:
                      f:seconds: {}
                f:name: {}
                f:ports:
                  k:{"containerPort":8080,"protocol":"TCP"}:
                    .: {}
                    f:containerPort: {}
                f:readinessProbe:
                  f:periodSeconds: {}
                  f:tcpSocket:
                    f:port: {}
                f:resources:
                  f:requests:
                    f:cpu: {}
            f:nodeSelector: {}
    manager: spillway
    operation: Apply
    time: '2027-01-02T17:18:07Z'
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:replicas: {}
    manager: Python
    operation: Update
    time: '2027-01-02T17:18:07Z'
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:deployment.kubernetes.io/revision: {}
      f:status:
        f:availableReplicas: {}
        f:conditions:
          .: {}
          k:{"type":"Available"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
        f:readyReplicas: {}
        f:replicas: {}
        f:updatedReplicas: {}
    manager: kube-controller-manager
    operation: Update
    subresource: status
    time: '2027-01-02T17:18:12Z'
  name: bare-first-5685541c3f
  namespace: bare
  ownerReferences:
  - {apiVersion: spillway.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: InferenceService, name: bare,
    uid: 7fa1f047-20f0-441e-91b0-6fd0fcfa62b8}
  resourceVersion: '558'
  uid: e22019bc-fb77-43fb-8ac3-7d0d3dcfee0b
spec:
  progressDeadlineSeconds: 600
  replicas: 2
  revisionHistoryLimit: 0
  selector:
    matchLabels: {spillway.dev/group: 5685541c3f, spillway.dev/role: replica, spillway.dev/service: bare}
  strategy:
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}
    type: RollingUpdate
  template:
    metadata:
      labels: {spillway.dev/group: 5685541c3f, spillway.dev/pool: bare, spillway.dev/role: replica, spillway.dev/service: bare,
        spillway.dev/variant: first}
    spec:
      affinity:
        podAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels: {spillway.dev/pool: bare}
              namespaceSelector: {}
              topologyKey: kubernetes.io/hostname
            weight: 100
      automountServiceAccountToken: false
      containers:
      - args: [$(POD_IP), moods]
        env:
        - {name: OMP_NUM_THREADS, value: '2'}
        - {name: SPILLWAY_CONCURRENCY, value: '1'}
        - {name: SPILLWAY_MAX_BATCH, value: '1'}
        - {name: SPILLWAY_THREADS, value: '2'}
        - name: POD_IP
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: status.podIP}
        image: model
        imagePullPolicy: Always
        lifecycle:
          preStop:
            sleep: {seconds: 3}
        name: server
        ports:
        - {containerPort: 8080, protocol: TCP}
        readinessProbe:
          failureThreshold: 3
          periodSeconds: 2
          successThreshold: 1
          tcpSocket: {port: 8080}
          timeoutSeconds: 1
        resources:
          requests: {cpu: '2'}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      nodeSelector: {node.kubernetes.io/instance-type: bare}
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
status:
  availableReplicas: 2
  conditions:
  - {lastTransitionTime: '2027-01-02T17:18:12Z', lastUpdateTime: '2027-01-02T17:18:12Z', message: Deployment has
      minimum availability., reason: MinimumReplicasAvailable, status: 'True', type: Available}
  - {lastTransitionTime: '2027-01-02T17:18:07Z', lastUpdateTime: '2027-01-02T17:18:12Z', message: ReplicaSet "bare-first-5685541c3f-7894c7c44"
      has successfully progressed., reason: NewReplicaSetAvailable, status: 'True', type: Progressing}
  observedGeneration: 2
  readyReplicas: 2
  replicas: 2
  updatedReplicas: 2
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations: {deployment.kubernetes.io/revision: '1'}
  creationTimestamp: '2027-01-02T17:18:06Z'
  generation: 1
  labels: {app.kubernetes.io/managed-by: spillway, spillway.dev/role: gateway, spillway.dev/service: bare}
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:app.kubernetes.io/managed-by: {}
          f:spillway.dev/role: {}
          f:spillway.dev/service: {}
        f:ownerReferences:
          k:{"uid":"7fa1f047-20f0-441e-91b0-6fd0fcfa62b8"}: {}
      f:spec:
        f:replicas: {}
        f:selector: {}
        f:strategy:
          f:rollingUpdate:
            f:maxSurge: {}
            f:maxUnavailable: {}
        f:template:
          f:metadata:
            f:annotations:
              f:spillway.dev/account-uid: {}
            f:labels:
              f:spillway.dev/role: {}
              f:spillway.dev/service: {}
          f:spec:
            f:affinity:
              f:nodeAffinity:
                f:preferredDuringSchedulingIgnoredDuringExecution: {}
              f:podAntiAffinity:
                f:preferredDuringSchedulingIgnoredDuringExecution: {}
            f:containers:
              k:{"name":"gateway"}:
                .: {}
                f:args: {}
                f:env:
                  k:{"name":"POD_IP"}:
                    .: {}
                    f:name: {}
                    f:valueFrom:
                      f:fieldRef: {}
                  k:{"name":"POD_NAME"}:
                    .: {}
                    f:name: {}
                    f:valueFrom:
                      f:fieldRef: {}
                f:image: {}
                f:lifecycle:
                  f:preStop:
                    f:sleep:
                      f:seconds: {}
                f:livenessProbe:
                  f:httpGet:
                    f:path: {}
                    f:port: {}
                  f:periodSeconds: {}
                  f:timeoutSeconds: {}
                f:name: {}
                f:ports:
                  k:{"containerPort":8080,"protocol":"TCP"}:
                    .: {}
                    f:containerPort: {}
                    f:name: {}
                  k:{"containerPort":9090,"protocol":"TCP"}:
                    .: {}
                    f:containerPort: {}
                    f:name: {}
                f:readinessProbe:
                  f:httpGet:
                    f:path: {}
                    f:port: {}
                  f:periodSeconds: {}
                  f:timeoutSeconds: {}
                f:resources:
                  f:requests:
                    f:cpu: {}
                    f:memory: {}
                f:securityContext:
                  f:allowPrivilegeEscalation: {}
                  f:capabilities:
                    f:drop: {}
                  f:readOnlyRootFilesystem: {}
            f:securityContext:
              f:runAsNonRoot: {}
              f:seccompProfile:
                f:type: {}
            f:serviceAccountName: {}
            f:terminationGracePeriodSeconds: {}
            f:topologySpreadConstraints:
              k:{"topologyKey":"kubernetes.io/hostname","whenUnsatisfiable":"ScheduleAnyway"}:
                .: {}
                f:labelSelector: {}
                f:maxSkew: {}
                f:topologyKey: {}
                f:whenUnsatisfiable: {}
    manager: spillway
    operation: Apply
    time: '2027-01-02T17:18:06Z'
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:deployment.kubernetes.io/revision: {}
      f:status:
        f:availableReplicas: {}
        f:conditions:
          .: {}
          k:{"type":"Available"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
        f:readyReplicas: {}
        f:replicas: {}
        f:updatedReplicas: {}
    manager: kube-controller-manager
    operation: Update
    subresource: status
    time: '2027-01-02T17:18:09Z'
  name: bare-gateway
  namespace: bare
  ownerReferences:
  - {apiVersion: spillway.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: InferenceService, name: bare,
    uid: 7fa1f047-20f0-441e-91b0-6fd0fcfa62b8}
  resourceVersion: '511'
  uid: a0e5ed3a-da85-4416-82aa-c8e109a3f561
spec:
  progressDeadlineSeconds: 600
  replicas: 2
  revisionHistoryLimit: 10
  selector:
    matchLabels: {spillway.dev/role: gateway, spillway.dev/service: bare}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    type: RollingUpdate
  template:
    metadata:
      annotations: {spillway.dev/account-uid: bead5633-aa42-4bd1-ba6d-c744b71f1a94}
      labels: {spillway.dev/role: gateway, spillway.dev/service: bare}
    spec:
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - preference:
              matchExpressions:
              - key: node.kubernetes.io/instance-type
                operator: NotIn
                values: [bare]
            weight: 100
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchExpressions:
                - {key: spillway.dev/pool, operator: Exists}
              namespaceSelector: {}
              topologyKey: kubernetes.io/hostname
            weight: 100
      containers:
      - args: [gateway, --address=$(POD_IP), --pod=$(POD_NAME), --namespace=bare, --service=bare]
        env:
        - name: POD_IP
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: status.podIP}
        - name: POD_NAME
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: metadata.name}
        image: spillway:released
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            sleep: {seconds: 5}
        livenessProbe:
          failureThreshold: 3
          httpGet: {path: /healthz, port: admin, scheme: HTTP}
          periodSeconds: 10
          successThreshold: 1
          timeoutSeconds: 3
        name: gateway
        ports:
        - {containerPort: 8080, name: http, protocol: TCP}
        - {containerPort: 9090, name: admin, protocol: TCP}
        readinessProbe:
          failureThreshold: 3
          httpGet: {path: /readyz, port: admin, scheme: HTTP}
          periodSeconds: 2
          successThreshold: 1
          timeoutSeconds: 3
        resources:
          requests: {cpu: 100m, memory: 128Mi}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop: [ALL]
          readOnlyRootFilesystem: true
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      serviceAccount: bare-gateway
      serviceAccountName: bare-gateway
      terminationGracePeriodSeconds: 60
      topologySpreadConstraints:
      - labelSelector:
          matchLabels: {spillway.dev/role: gateway, spillway.dev/service: bare}
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
status:
  availableReplicas: 2
  conditions:
  - {lastTransitionTime: '2027-01-02T17:18:09Z', lastUpdateTime: '2027-01-02T17:18:09Z', message: Deployment has
      minimum availability., reason: MinimumReplicasAvailable, status: 'True', type: Available}
  - {lastTransitionTime: '2027-01-02T17:18:06Z', lastUpdateTime: '2027-01-02T17:18:09Z', message: ReplicaSet "bare-gateway-869b669bdf"
      has successfully progressed., reason: NewReplicaSetAvailable, status: 'True', type: Progressing}
  observedGeneration: 1
  readyReplicas: 2
  replicas: 2
  updatedReplicas: 2
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations: {deployment.kubernetes.io/revision: '1'}
  creationTimestamp: '2027-01-02T17:17:59Z'
  generation: 2
  labels: {app.kubernetes.io/managed-by: spillway, spillway.dev/group: 4a14770821, spillway.dev/pool: spilling,
    spillway.dev/role: replica, spillway.dev/service: spilling, spillway.dev/variant: first}
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:app.kubernetes.io/managed-by: {}
          f:spillway.dev/group: {}
          f:spillway.dev/pool: {}
          f:spillway.dev/role: {}
          f:spillway.dev/service: {}
          f:spillway.dev/variant: {}
        f:ownerReferences:
          k:{"uid":"b600f511-325f-4cba-bea3-6d4824ddf647"}: {}
      f:spec:
        f:revisionHistoryLimit: {}
        f:selector: {}
        f:template:
          f:metadata:
            f:labels:
              f:spillway.dev/group: {}
              f:spillway.dev/pool: {}
              f:spillway.dev/role: {}
              f:spillway.dev/service: {}
              f:spillway.dev/variant: {}
          f:spec:
            f:affinity:
              f:podAffinity:
                f:preferredDuringSchedulingIgnoredDuringExecution: {}
            f:automountServiceAccountToken: {}
            f:containers:
              k:{"name":"server"}:
                .: {}
                f:args: {}
                f:env:
                  k:{"name":"OMP_NUM_THREADS"}:
                    .: {}
                    f:name: {}
                    f:value: {}
                  k:{"name":"POD_IP"}:
                    .: {}
                    f:name: {}
                    f:valueFrom:
                      f:fieldRef: {}
                  k:{"name":"SPILLWAY_CONCURRENCY"}:
                    .: {}
                    f:name: {}
                    f:value: {}
                  k:{"name":"SPILLWAY_MAX_BATCH"}:
                    .: {}
                    f:name: {}
                    f:value: {}
                  k:{"name":"SPILLWAY_THREADS"}:
                    .: {}
                    f:name: {}
                    f:value: {}
                f:image: {}
                f:lifecycle:
                  f:preStop:
                    f:sleep:
                      f:seconds: {}
                f:name: {}
                f:ports:
                  k:{"containerPort":8080,"protocol":"TCP"}:
                    .: {}
                    f:containerPort: {}
                f:readinessProbe:
                  f:periodSeconds: {}
                  f:tcpSocket:
                    f:port: {}
                f:resources:
                  f:requests:
                    f:cpu: {}
            f:nodeSelector: {}
    manager: spillway
    operation: Apply
    time: '2027-01-02T17:17:59Z'
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:replicas: {}
    manager: Python
    operation: Update
    time: '2027-01-02T17:17:59Z'
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:deployment.kubernetes.io/revision: {}
      f:status:
        f:availableReplicas: {}
        f:conditions:
          .: {}
          k:{"type":"Available"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
        f:readyReplicas: {}
        f:replicas: {}
        f:updatedReplicas: {}
    manager: kube-controller-manager
    operation: Update
    subresource: status
    time: '2027-01-02T17:18:04Z'
  name: spilling-first-4a14770821
  namespace: spilling
  ownerReferences:
  - {apiVersion: spillway.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: InferenceService, name: spilling,
    uid: b600f511-325f-4cba-bea3-6d4824ddf647}
  resourceVersion: '421'
  uid: 15176aa9-920a-455f-921e-92bb0974d725
spec:
  progressDeadlineSeconds: 600
  replicas: 2
  revisionHistoryLimit: 0
  selector:
    matchLabels: {spillway.dev/group: 4a14770821, spillway.dev/role: replica, spillway.dev/service: spilling}
  strategy:
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}
    type: RollingUpdate
  template:
    metadata:
      labels: {spillway.dev/group: 4a14770821, spillway.dev/pool: spilling, spillway.dev/role: replica, spillway.dev/service: spilling,
        spillway.dev/variant: first}
    spec:
      affinity:
        podAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchLabels: {spillway.dev/pool: spilling}
              namespaceSelector: {}
              topologyKey: kubernetes.io/hostname
            weight: 100
      automountServiceAccountToken: false
      containers:
      - args: [$(POD_IP), moods]
        env:
        - {name: OMP_NUM_THREADS, value: '2'}
        - {name: SPILLWAY_CONCURRENCY, value: '1'}
        - {name: SPILLWAY_MAX_BATCH, value: '2'}
        - {name: SPILLWAY_THREADS, value: '2'}
        - name: POD_IP
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: status.podIP}
        image: model
        imagePullPolicy: Always
        lifecycle:
          preStop:
            sleep: {seconds: 3}
        name: server
        ports:
        - {containerPort: 8080, protocol: TCP}
        readinessProbe:
          failureThreshold: 3
          periodSeconds: 2
          successThreshold: 1
          tcpSocket: {port: 8080}
          timeoutSeconds: 1
        resources:
          requests: {cpu: '2'}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      nodeSelector: {node.kubernetes.io/instance-type: spilling}
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
status:
  availableReplicas: 2
  conditions:
  - {lastTransitionTime: '2027-01-02T17:18:04Z', lastUpdateTime: '2027-01-02T17:18:04Z', message: Deployment has
      minimum availability., reason: MinimumReplicasAvailable, status: 'True', type: Available}
  - {lastTransitionTime: '2027-01-02T17:17:59Z', lastUpdateTime: '2027-01-02T17:18:04Z', message: ReplicaSet "spilling-first-4a14770821-997f85688"
      has successfully progressed., reason: NewReplicaSetAvailable, status: 'True', type: Progressing}
  observedGeneration: 2
  readyReplicas: 2
  replicas: 2
  updatedReplicas: 2
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations: {deployment.kubernetes.io/revision: '1'}
  creationTimestamp: '2027-01-02T17:17:59Z'
  generation: 1
  labels: {app.kubernetes.io/managed-by: spillway, spillway.dev/role: gateway, spillway.dev/service: spilling}
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:app.kubernetes.io/managed-by: {}
          f:spillway.dev/role: {}
          f:spillway.dev/service: {}
        f:ownerReferences:
          k:{"uid":"b600f511-325f-4cba-bea3-6d4824ddf647"}: {}
      f:spec:
        f:replicas: {}
        f:selector: {}
        f:strategy:
          f:rollingUpdate:
            f:maxSurge: {}
            f:maxUnavailable: {}
        f:template:
          f:metadata:
            f:annotations:
              f:spillway.dev/account-uid: {}
            f:labels:
              f:spillway.dev/role: {}
              f:spillway.dev/service: {}
          f:spec:
            f:affinity:
              f:nodeAffinity:
                f:preferredDuringSchedulingIgnoredDuringExecution: {}
              f:podAntiAffinity:
                f:preferredDuringSchedulingIgnoredDuringExecution: {}
            f:containers:
              k:{"name":"gateway"}:
                .: {}
                f:args: {}
                f:env:
                  k:{"name":"POD_IP"}:
                    .: {}
                    f:name: {}
                    f:valueFrom:
                      f:fieldRef: {}
                  k:{"name":"POD_NAME"}:
                    .: {}
                    f:name: {}
                    f:valueFrom:
                      f:fieldRef: {}
                f:image: {}
                f:lifecycle:
                  f:preStop:
                    f:sleep:
                      f:seconds: {}
                f:livenessProbe:
                  f:httpGet:
                    f:path: {}
                    f:port: {}
                  f:periodSeconds: {}
                  f:timeoutSeconds: {}
                f:name: {}
                f:ports:
                  k:{"containerPort":8080,"protocol":"TCP"}:
                    .: {}
                    f:containerPort: {}
                    f:name: {}
                  k:{"containerPort":9090,"protocol":"TCP"}:
                    .: {}
                    f:containerPort: {}
                    f:name: {}
                f:readinessProbe:
                  f:httpGet:
                    f:path: {}
                    f:port: {}
                  f:periodSeconds: {}
                  f:timeoutSeconds: {}
                f:resources:
                  f:requests:
                    f:cpu: {}
                    f:memory: {}
                f:securityContext:
                  f:allowPrivilegeEscalation: {}
                  f:capabilities:
                    f:drop: {}
                  f:readOnlyRootFilesystem: {}
            f:securityContext:
              f:runAsNonRoot: {}
              f:seccompProfile:
                f:type: {}
            f:serviceAccountName: {}
            f:terminationGracePeriodSeconds: {}
            f:topologySpreadConstraints:
              k:{"topologyKey":"kubernetes.io/hostname","whenUnsatisfiable":"ScheduleAnyway"}:
                .: {}
                f:labelSelector: {}
                f:maxSkew: {}
                f:topologyKey: {}
                f:whenUnsatisfiable: {}
    manager: spillway
    operation: Apply
    time: '2027-01-02T17:17:59Z'
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:deployment.kubernetes.io/revision: {}
      f:status:
        f:availableReplicas: {}
        f:conditions:
          .: {}
          k:{"type":"Available"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
        f:readyReplicas: {}
        f:replicas: {}
        f:updatedReplicas: {}
    manager: kube-controller-manager
    operation: Update
    subresource: status
    time: '2027-01-02T17:18:01Z'
  name: spilling-gateway
  namespace: spilling
  ownerReferences:
  - {apiVersion: spillway.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: InferenceService, name: spilling,
    uid: b600f511-325f-4cba-bea3-6d4824ddf647}
  resourceVersion: '380'
  uid: 1b36b2f9-5f46-43dd-9ade-0e0b2d83f3e5
spec:
  progressDeadlineSeconds: 600
  replicas: 2
  revisionHistoryLimit: 10
  selector:
    matchLabels: {spillway.dev/role: gateway, spillway.dev/service: spilling}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    type: RollingUpdate
  template:
    metadata:
      annotations: {spillway.dev/account-uid: 4491d43b-ceae-4379-9df6-8ffcdb5f97ab}
      labels: {spillway.dev/role: gateway, spillway.dev/service: spilling}
    spec:
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - preference:
              matchExpressions:
              - key: node.kubernetes.io/instance-type
                operator: NotIn
                values: [spilling]
            weight: 100
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - podAffinityTerm:
              labelSelector:
                matchExpressions:
                - {key: spillway.dev/pool, operator: Exists}
              namespaceSelector: {}
              topologyKey: kubernetes.io/hostname
            weight: 100
      containers:
      - args: [gateway, --address=$(POD_IP), --pod=$(POD_NAME), --namespace=spilling, --service=spilling]
        env:
        - name: POD_IP
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: status.podIP}
        - name: POD_NAME
          valueFrom:
            fieldRef: {apiVersion: v1, fieldPath: metadata.name}
        image: spillway:released
        imagePullPolicy: IfNotPresent
        lifecycle:
          preStop:
            sleep: {seconds: 5}
        livenessProbe:
          failureThreshold: 3
          httpGet: {path: /healthz, port: admin, scheme: HTTP}
          periodSeconds: 10
          successThreshold: 1
          timeoutSeconds: 3
        name: gateway
        ports:
        - {containerPort: 8080, name: http, protocol: TCP}
        - {containerPort: 9090, name: admin, protocol: TCP}
        readinessProbe:
          failureThreshold: 3
          httpGet: {path: /readyz, port: admin, scheme: HTTP}
          periodSeconds: 2
          successThreshold: 1
          timeoutSeconds: 3
        resources:
          requests: {cpu: 100m, memory: 128Mi}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop: [ALL]
          readOnlyRootFilesystem: true
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      serviceAccount: spilling-gateway
      serviceAccountName: spilling-gateway
      terminationGracePeriodSeconds: 60
      topologySpreadConstraints:
      - labelSelector:
          matchLabels: {spillway.dev/role: gateway, spillway.dev/service: spilling}
        maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
status:
  availableReplicas: 2
  conditions:
  - {lastTransitionTime: '2027-01-02T17:18:01Z', lastUpdateTime: '2027-01-02T17:18:01Z', message: Deployment has
      minimum availability., reason: MinimumReplicasAvailable, status: 'True', type: Available}
  - {lastTransitionTime: '2027-01-02T17:17:59Z', lastUpdateTime: '2027-01-02T17:18:01Z', message: ReplicaSet "spilling-gateway-78d4cb676c"
      has successfully progressed., reason: NewReplicaSetAvailable, status: 'True', type: Progressing}
  observedGeneration: 1
  readyReplicas: 2
  replicas: 2
  updatedReplicas: 2
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  creationTimestamp: '2027-01-02T17:18:06Z'
  generation: 1
  labels: {app.kubernetes.io/managed-by: spillway, spillway.dev/role: gateway, spillway.dev/service: bare}
  managedFields:
  - apiVersion: policy/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:app.kubernetes.io/managed-by: {}
          f:spillway.dev/role: {}
          f:spillway.dev/service: {}
        f:ownerReferences:
          k:{"uid":"7fa1f047-20f0-441e-91b0-6fd0fcfa62b8"}: {}
      f:spec:
        f:maxUnavailable: {}
        f:selector: {}
        f:unhealthyPodEvictionPolicy: {}
    manager: spillway
    operation: Apply
    time: '2027-01-02T17:18:06Z'
  - apiVersion: policy/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"DisruptionAllowed"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:currentHealthy: {}
        f:desiredHealthy: {}
        f:disruptionsAllowed: {}
        f:expectedPods: {}
        f:observedGeneration: {}
    manager: kube-controller-manager
    operation: Update
    subresource: status
    time: '2027-01-02T17:18:09Z'
  name: bare-gateway
  namespace: bare
  ownerReferences:
  - {apiVersion: spillway.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: InferenceService, name: bare,
    uid: 7fa1f047-20f0-441e-91b0-6fd0fcfa62b8}
  resourceVersion: '509'
  uid: b184040a-24d1-4a49-873f-ac48a49c1480
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {spillway.dev/role: gateway, spillway.dev/service: bare}
  unhealthyPodEvictionPolicy: AlwaysAllow
status:
  conditions:
  - {lastTransitionTime: '2027-01-02T17:18:09Z', message: '', observedGeneration: 1, reason: SufficientPods, status: 'True',
    type: DisruptionAllowed}
  currentHealthy: 2
  desiredHealthy: 1
  disruptionsAllowed: 1
  expectedPods: 2
  observedGeneration: 1
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  creationTimestamp: '2027-01-02T17:17:59Z'
  generation: 1
  labels: {app.kubernetes.io/managed-by: spillway, spillway.dev/role: gateway, spillway.dev/service: spilling}
  managedFields:
  - apiVersion: policy/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:labels:
          f:app.kubernetes.io/managed-by: {}
          f:spillway.dev/role: {}
          f:spillway.dev/service: {}
        f:ownerReferences:
          k:{"uid":"b600f511-325f-4cba-bea3-6d4824ddf647"}: {}
      f:spec:
        f:maxUnavailable: {}
        f:selector: {}
        f:unhealthyPodEvictionPolicy: {}
    manager: spillway
    operation: Apply
    time: '2027-01-02T17:17:59Z'
  - apiVersion: policy/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:status:
        f:conditions:
          .: {}
          k:{"type":"DisruptionAllowed"}:
            .: {}
            f:lastTransitionTime: {}
            f:message: {}
            f:observedGeneration: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:currentHealthy: {}
        f:desiredHealthy: {}
        f:disruptionsAllowed: {}
        f:expectedPods: {}
        f:observedGeneration: {}
    manager: kube-controller-manager
    operation: Update
    subresource: status
    time: '2027-01-02T17:18:01Z'
  name: spilling-gateway
  namespace: spilling
  ownerReferences:
  - {apiVersion: spillway.dev/v1alpha1, blockOwnerDeletion: true, controller: true, kind: InferenceService, name: spilling,
    uid: b600f511-325f-4cba-bea3-6d4824ddf647}
  resourceVersion: '379'
  uid: 4e7a9260-353b-421e-83fd-0a2b5c7fd569
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {spillway.dev/role: gateway, spillway.dev/service: spilling}
  unhealthyPodEvictionPolicy: AlwaysAllow
status:
  conditions:
  - {lastTransitionTime: '2027-01-02T17:18:01Z', message: '', observedGeneration: 1, reason: SufficientPods, status: 'True',
    type: DisruptionAllowed}
  currentHealthy: 2
  desiredHealthy: 1
  disruptionsAllowed: 1
  expectedPods: 2
  observedGeneration: 1
