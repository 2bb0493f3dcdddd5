# The image of the operator and of every gateway.
image:
  repository: spillway
  tag: ""  # Defaults to the chart's appVersion.
# For that image. A gateway looks for Secrets of these names in its service's namespace.
imagePullSecrets: []

# Run only this namespace's services, with no right to make anything in another. Empty for all.
watchNamespace: ""

# The labels of an InferenceService that go on its pods, for tools such as OpenCost, and on the metrics of its cost.
costLabels: [team, owner, department, product, env, cost-center]

# The first two need the Prometheus Operator. kube-prometheus-stack wants `labels: {release: ITS_RELEASE}` on them.
podMonitor: {enabled: false, labels: {}, interval: 30s}
prometheusRule: {enabled: false, labels: {}}
# A ConfigMap for Grafana's sidecar.
dashboards: {enabled: false, labels: {grafana_dashboard: "1"}}

# Lets the operator reach only the API server's ports and Spillway's own pods, and be reached only by `scrapers`.
networkPolicy:
  enabled: false
  apiServerPorts: [443, 6443]
  scrapers: [{namespaceSelector: {}}]  # As in a NetworkPolicy's `from`.

# Kinds besides Cluster API's and Karpenter's that a CapacityPool's scaleTargetRef may name, each as
# {apiGroup, resource}. The operator may read and set their scale, and nothing else of theirs.
scaleTargets: []

# The rest is about the operator's own pods. One leads, and the others stand by.
replicas: 2
logLevel: info
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {memory: 512Mi}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
