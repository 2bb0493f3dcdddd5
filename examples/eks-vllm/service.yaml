apiVersion: spillway.dev/v1alpha1
kind: InferenceService
metadata: {name: chat}
spec:
  protocol: OpenAI
  slo: {firstToken: 2s, perToken: 100ms, percentile: 99}
  limits: {maxCostPerHour: 20}
  profiling: {}
  variants:
  - name: bf16
    pools: [g6e-xlarge]
    template:
      spec:
        containers:
        - name: server
          image: vllm/vllm-openai:v0.19.0
          args:
          - meta-llama/Llama-3.1-8B-Instruct
          - --served-model-name=chat
          - --max-model-len=32768
          - --enable-prompt-tokens-details  # Makes `usage` say what was cached.
          env:
          - {name: HF_TOKEN, valueFrom: {secretKeyRef: {name: hugging-face, key: token}}}
          - {name: VLLM_NO_USAGE_STATS, value: "1"}
          ports: [{containerPort: 8000}]
          resources:
            requests: {cpu: "3", memory: 24Gi, nvidia.com/gpu: "1"}
            limits: {nvidia.com/gpu: "1"}
    endpoints:
    - name: hosted
      pool: fireworks
      url: https://api.fireworks.ai/inference/v1
      modelName: accounts/fireworks/models/llama-v3p1-8b-instruct
      auth:
        header: {name: Authorization, prefix: "Bearer ", secretKeyRef: {name: fireworks, key: token}}
