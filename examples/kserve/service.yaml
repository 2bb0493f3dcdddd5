# Build the image from requirements.txt, this repository's examples/ and a prepared model folder at /model.
apiVersion: spillway.dev/v1alpha1
kind: InferenceService
metadata: {name: minilm}
spec:
  slo: {latency: 500ms}
  protocol: KServeV1  # This server also speaks OpenInference and OpenAI.
  variants:
  - name: fp32
    modelName: minilm-fp32  # The server's own name for it. Clients say "minilm".
    pools: [c6i-large]
    template:
      spec:
        containers:
        - name: server
          image: minilm-kserve:dev
          command: [python, -m, examples.kserve.server, --folder=/model, --host=$(POD_IP)]
          env: [{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
          ports: [{containerPort: 8080}, {name: grpc, containerPort: 8081}]
          resources: {requests: {cpu: "1", memory: 1Gi}}
          readinessProbe: {httpGet: {path: /v2/models/minilm-fp32/ready, port: 8080}, periodSeconds: 2}
