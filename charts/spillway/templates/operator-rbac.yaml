{{- $name := include "spillway.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "spillway.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-operator-services
  labels: {{- include "spillway.labels" . | nindent 4 }}
rules:
# It reads users' specs, and writes only their status.
- apiGroups: [spillway.dev]
  resources: [inferenceservices, modelprofiles]
  verbs: [list, watch]
- apiGroups: [spillway.dev]
  resources: [inferenceservices/status]
  verbs: [patch]
# An owner reference that sets blockOwnerDeletion needs this.
- apiGroups: [spillway.dev]
  resources: [inferenceservices/finalizers]
  verbs: [update]
# For spec.profiling: the Jobs that measure, and what they find.
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, create, delete]
- apiGroups: [spillway.dev]
  resources: [modelprofiles]
  verbs: [create, patch]
# What it makes for each service.
- apiGroups: [spillway.dev]
  resources: [traffichistories]
  verbs: [get, list, watch, create, patch]
- apiGroups: [apps]
  resources: [deployments]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [services, serviceaccounts]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [{{ $name }}-gateway]
  verbs: [bind]
# It marks the replicas that are to go first, labels pods for cost tools, and deletes those that stay unhealthy or have drained.
- apiGroups: [""]
  resources: [pods]
  verbs: [patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ ternary "ClusterRoleBinding" "RoleBinding" (empty .Values.watchNamespace) }}
metadata:
  name: {{ $name }}-operator-services
  {{- with .Values.watchNamespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{- include "spillway.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-operator-services}
subjects:
- {kind: ServiceAccount, name: {{ $name }}-operator, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-operator
  labels: {{- include "spillway.labels" . | nindent 4 }}
rules:
# It patches only a pool's finalizers, so that its nodes go with it.
- apiGroups: [spillway.dev]
  resources: [capacitypools]
  verbs: [list, watch, patch]
# For a pool's namespaceSelector.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [list, watch]
- apiGroups: [spillway.dev]
  resources: [capacitypools/status]
  verbs: [patch]
# On a full pool, the service with the higher priority gets the room.
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [list, watch]
- apiGroups: [events.k8s.io]
  resources: [events]
  verbs: [create, patch]
# To shrink a pool, it cordons a node, sees that no pod is left, marks its Machine and lowers the count.
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, watch, patch]
- apiGroups: [cluster.x-k8s.io]
  resources: [machines]
  verbs: [get, list, patch]
- apiGroups: [cluster.x-k8s.io]
  resources: [machinedeployments/scale, machinepools/scale]
  verbs: [get, patch]
- apiGroups: [karpenter.sh]
  resources: [nodepools/scale]
  verbs: [get, patch]
# It moves replicas off the nodes that Karpenter finds drifted.
- apiGroups: [karpenter.sh]
  resources: [nodeclaims]
  verbs: [list]
{{- range .Values.scaleTargets }}
- apiGroups: [{{ .apiGroup | quote }}]
  resources: [{{ .resource }}/scale]
  verbs: [get, patch]
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}-operator
  labels: {{- include "spillway.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-operator}
subjects:
- {kind: ServiceAccount, name: {{ $name }}-operator, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "spillway.labels" . | nindent 4 }}
rules:
# It keeps the bill here, where that outlasts the services.
- apiGroups: [spillway.dev]
  resources: [costrecords]
  verbs: [get, list, create, patch, delete]
# RBAC cannot limit a create to one name.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ $name }}-operator]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "spillway.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-operator}
subjects:
- {kind: ServiceAccount, name: {{ $name }}-operator, namespace: {{ .Release.Namespace | quote }}}
