apiVersion: serving.knative.dev/v1
kind: Service
metadata:
  name: minilm-spill  # Spillway's own Service is named minilm.
  labels: {networking.knative.dev/visibility: cluster-local}
spec:
  template:
    metadata:
      annotations:
        autoscaling.knative.dev/min-scale: "4"  # A burst finds only these, since calls cannot keep more warm.
        autoscaling.knative.dev/max-scale: "8"
        autoscaling.knative.dev/scale-down-delay: 5m
    spec:
      containerConcurrency: 1
      containers:
      - image: registry.example/minilm:1
        ports: [{containerPort: 8080}]
        resources: {requests: {cpu: "1", memory: 1Gi}}
        readinessProbe: {httpGet: {path: /v2/health/ready}}
