{{- $name := include "spillway.name" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "spillway.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "spillway.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "spillway.labels" . | nindent 8 }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ $name }}-operator
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      priorityClassName: {{ toJson .Values.priorityClassName }}
      nodeSelector: {{ toJson (merge (dict) .Values.nodeSelector (dict "kubernetes.io/os" "linux" "kubernetes.io/arch" "amd64")) }}
      tolerations: {{ toJson .Values.tolerations }}
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {{- include "spillway.selector" . | nindent 12 }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: operator
        image: {{ include "spillway.image" . | quote }}
        args:
        - operator
        - --address=$(POD_IP)
        - {{ printf "--gateway-image=%s" (include "spillway.image" .) | quote }}
        - --gateway-role={{ $name }}-gateway
        {{- range .Values.imagePullSecrets }}
        - {{ printf "--gateway-pull-secret=%s" .name | quote }}
        {{- end }}
        {{- range .Values.costLabels }}
        - {{ printf "--cost-label=%s" . | quote }}
        {{- end }}
        {{- with .Values.watchNamespace }}
        - --namespace={{ . }}
        {{- end }}
        - --lease={{ .Release.Namespace }}/{{ $name }}-operator
        - --identity=$(POD_NAME)
        env:
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: SPILLWAY_LOG_LEVEL, value: "{{ .Values.logLevel }}"}
        ports:
        - {name: admin, containerPort: 9090}
        readinessProbe:
          httpGet: {path: /readyz, port: admin}
          periodSeconds: 5
          timeoutSeconds: 3
        livenessProbe:
          httpGet: {path: /healthz, port: admin}
          timeoutSeconds: 5
        resources: {{ toJson .Values.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "spillway.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "spillway.selector" . | nindent 6 }}
