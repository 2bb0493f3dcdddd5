# All services share these two, which is the hardest case for whatever compares one service with the rest.
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: nodes}
spec:
  nodes:
    selector: {node.kubernetes.io/instance-type: c6i.4xlarge}
    allocatable: {cpu: "16", memory: 32Gi}
    pricePerHour: 0.68
    max: 10000
---
apiVersion: spillway.dev/v1alpha1
kind: CapacityPool
metadata: {name: functions}
spec:
  serverless:
    provider: Http
    pricePerGiBSecond: 0.0000166667
    pricePerMillionRequests: 0.20
    maxConcurrency: 100000
