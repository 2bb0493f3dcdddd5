{{- $name := include "spillway.name" . -}}
# The operator binds this to each gateway's service account, in that gateway's namespace only.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-gateway
  labels: {{- include "spillway.labels" . | nindent 4 }}
rules:
- apiGroups: [spillway.dev]
  resources: [inferenceservices]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-view
  labels: {{- include "spillway.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [spillway.dev]
  resources: [inferenceservices, capacitypools, modelprofiles, traffichistories, costrecords]
  verbs: [get, list, watch]
---
# Pools set prices and scale nodes, so editing them is left to the cluster's administrators.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-edit
  labels: {{- include "spillway.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
- apiGroups: [spillway.dev]
  resources: [inferenceservices, modelprofiles, traffichistories]
  verbs: [create, update, patch, delete, deletecollection]
