{{- $name := include "spillway.name" . -}}
{{- if .Values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "spillway.labelsWith" (list . .Values.podMonitor.labels) | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "spillway.selector" . | nindent 6 }}
  podMetricsEndpoints:
  - port: admin
    interval: {{ .Values.podMonitor.interval }}
    honorLabels: true  # Its series name a service's namespace, which is not its own.
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}-gateways
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "spillway.labelsWith" (list . .Values.podMonitor.labels) | nindent 4 }}
spec:
  namespaceSelector: {{ ternary (dict "any" true) (dict "matchNames" (list .Values.watchNamespace)) (empty .Values.watchNamespace) | toJson }}
  selector:
    matchLabels: {spillway.dev/role: gateway}
  podMetricsEndpoints:
  - port: admin
    interval: {{ .Values.podMonitor.interval }}
    honorLabels: true  # A shared gateway's series name their own service.
    relabelings:
    - {action: replace, sourceLabels: [__meta_kubernetes_pod_label_spillway_dev_service], targetLabel: service}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "spillway.labelsWith" (list . .Values.prometheusRule.labels) | nindent 4 }}
spec: {{- .Files.Get "monitoring/rules.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.dashboards.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboards
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "spillway.labelsWith" (list . .Values.dashboards.labels) | nindent 4 }}
data:
  {{- range $path, $_ := .Files.Glob "monitoring/*.json" }}
  spillway-{{ base $path }}: {{ $.Files.Get $path | toJson }}
  {{- end }}
{{- end }}
