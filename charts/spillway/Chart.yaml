apiVersion: v2
name: spillway
description: Runs ML inference at the lowest cost that keeps a declared p99.
type: application
version: 0.2.0
appVersion: 0.2.0
# Replicas drain with a preStop sleep, which is on by default from 1.30.
kubeVersion: ">=1.30.0-0"
keywords: [inference, autoscaling, serverless]
