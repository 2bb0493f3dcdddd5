apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: l40s}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: gpu}
      requirements:
      - {key: node.kubernetes.io/instance-type, operator: In, values: [g6e.xlarge]}
      - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
      terminationGracePeriod: 1h  # Replicas move off a drifted node first. This ends a drain that they cannot.
      taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
  disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 1m}
  limits: {nvidia.com/gpu: "8"}
