# One instance type, so that one price holds. The taint keeps other pods off, so that nodes really empty.
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: inference}
spec:
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements:
      - {key: node.kubernetes.io/instance-type, operator: In, values: [c6i.large]}
      - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
      terminationGracePeriod: 1h  # Replicas move off a drifted node first. This ends a drain that they cannot.
      taints: [{key: inference, effect: NoSchedule}]
  limits: {cpu: 20}
  disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 1m}
