# api/capacity_pool.cc reads the spec by the same rules.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: capacitypools.spillway.dev
spec:
  group: spillway.dev
  scope: Cluster
  names:
    kind: CapacityPool
    plural: capacitypools
    singular: capacitypool
    categories: [spillway]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Scaling, type: string, jsonPath: .spec.nodes.scaling}
    - {name: Provider, type: string, jsonPath: .spec.serverless.provider}
    - {name: Nodes, type: integer, jsonPath: .status.readyNodes}
    - {name: Desired, type: integer, jsonPath: .status.desiredNodes}
    - {name: $/h, type: number, jsonPath: .status.costPerHour}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: >-
          Capacity that services may use, and what it costs: either a set of like nodes or a serverless
          platform. Prices are in dollars. The name may have at most 63 characters.
        type: object
        required: [spec]
        x-kubernetes-validations:
        - rule: size(self.metadata.name) <= 63
          message: metadata.name may have at most 63 characters
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: Has exactly one of `nodes` and `serverless`.
            type: object
            x-kubernetes-validations:
            - rule: has(self.nodes) != has(self.serverless)
              message: needs exactly one of nodes and serverless
            properties:
              pricePerGBTransferred:
                description: The price of moving 10^9 bytes of requests and answers. Default 0.
                type: number
                minimum: 0
                maximum: 1000000
              namespaceSelector:
                description: >-
                  The namespaces whose services may use the pool. Default all. To name them, use the label
                  `kubernetes.io/metadata.name`.
                type: object
                properties:
                  matchLabels:
                    description: Labels that the namespace must have.
                    type: object
                    additionalProperties: {type: string}
                  matchExpressions:
                    description: Requirements that its labels must all meet.
                    type: array
                    maxItems: 64
                    items:
                      type: object
                      required: [key, operator]
                      x-kubernetes-validations:
                      - rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                        message: needs values for In and NotIn, and only for them
                      properties:
                        key: {description: The label., type: string, minLength: 1, maxLength: 317}
                        operator:
                          description: In, NotIn, Exists or DoesNotExist.
                          type: string
                          enum: [In, NotIn, Exists, DoesNotExist]
                        values:
                          description: For In and NotIn.
                          type: array
                          items: {type: string, maxLength: 63}
              nodes:
                description: Nodes of one size and price, billed for as long as they exist.
                type: object
                required: [selector, allocatable, pricePerHour]
                x-kubernetes-validations:
                - rule: self.min <= self.max
                  message: min must not exceed max
                - rule: has(self.scaleTargetRef) == (self.scaling == 'ScaleTarget')
                  message: 'scaleTargetRef goes with scaling: ScaleTarget, and only with it'
                properties:
                  selector:
                    description: The labels that this pool's nodes have. Replicas get them as their node selector.
                    type: object
                    minProperties: 1
                    additionalProperties: {type: string}
                  tolerations:
                    description: What replicas need in order to run on these nodes, as in a pod.
                    type: array
                    maxItems: 32
                    items:
                      type: object
                      properties:
                        key: {description: The taint's key., type: string}
                        operator: {description: How the value is compared., type: string, enum: [Equal, Exists]}
                        value: {description: The taint's value., type: string}
                        effect:
                          description: The taint's effect. Leave it out for any.
                          type: string
                          enum: [NoSchedule, PreferNoSchedule, NoExecute]
                        tolerationSeconds:
                          description: How long a NoExecute taint is tolerated.
                          type: integer
                          minimum: 0
                          maximum: 1000000
                  allocatable:
                    description: >-
                      What one node has left for replicas after reservations and DaemonSets, such as
                      `{cpu: 1800m, memory: 3Gi}`.
                    type: object
                    minProperties: 1
                    additionalProperties:
                      x-kubernetes-int-or-string: true
                      minimum: 0
                      maximum: 1000000000000000
                      # Each suffix takes only as many digits as keep it below 1Ei.
                      pattern: &quantity ^\+?([0-9]{1,18}(\.[0-9]*)?[num]?|[0-9]{1,12}(\.[0-9]*)?([kM]|[KM]i)|([0-9]{1,6}(\.[0-9]*)?|\.[0-9]+)([numkMGT]|[KMGT]i|[eE](-1?[0-9]|\+?(1[0-2]|[0-9])))?)$
                  pricePerHour:
                    description: The price of one node.
                    type: number
                    minimum: 0
                    maximum: 1000000
                  startup:
                    description: The time from asking for a node until it is Ready. Default 100s.
                    type: string
                    maxLength: 32
                    default: 100s
                    x-kubernetes-validations: &duration
                    - rule: self.matches('^([0-9.]+(ns|us|ms|s|m|h))+$') && duration(self) <= duration('24h')
                      message: must be a duration of at most 24h, with a unit, such as 90s
                  minimumBilled:
                    description: The least time that a node is billed for. Default 60s.
                    type: string
                    maxLength: 32
                    default: 60s
                    x-kubernetes-validations: *duration
                  linger:
                    description: >-
                      How long your autoscaler keeps an empty node, which is billed meanwhile: 10m for
                      cluster-autoscaler's defaults, or Karpenter's `consolidateAfter`. Default 0s.
                    type: string
                    maxLength: 32
                    default: 0s
                    x-kubernetes-validations: *duration
                  spot:
                    description: >-
                      Whether the cloud may take these nodes back at short notice. Plans use them only as far as
                      losing them all at once can be absorbed. Default false.
                    type: boolean
                    default: false
                  timeSlices:
                    description: >-
                      How many of the GPUs in `allocatable` take turns on one device. A replica is planned for its
                      share of the device's time. Leave it out for whole devices and MIG slices. Default 1.
                    type: integer
                    minimum: 1
                    maximum: 1000
                  min:
                    description: The fewest nodes to keep. Default 0.
                    type: integer
                    minimum: 0
                    maximum: 10000
                    default: 0
                  max:
                    description: The most nodes to use, over all services. Default 100.
                    type: integer
                    minimum: 0
                    maximum: 10000
                    default: 100
                  scaling:
                    description: >-
                      Who adds and removes nodes. Autoscaler: your node autoscaler follows pending pods.
                      ScaleTarget: Spillway sets the replicas of `scaleTargetRef`, and removes only nodes that it
                      has emptied. Fixed: nobody does. Default Autoscaler.
                    type: string
                    enum: [Autoscaler, ScaleTarget, Fixed]
                    default: Autoscaler
                  scaleTargetRef:
                    description: >-
                      The object whose scale subresource counts these nodes, such as a Cluster API
                      MachineDeployment. Kinds other than Cluster API's must be listed in the chart's `scaleTargets`.
                    type: object
                    required: [apiVersion, kind, name]
                    properties:
                      apiVersion: {description: Such as `cluster.x-k8s.io/v1beta2`., type: string, minLength: 1, maxLength: 253}
                      kind: {description: Such as `MachineDeployment`., type: string, minLength: 1, maxLength: 253}
                      namespace: {description: Leave it out for a kind that has none., type: string, maxLength: 253}
                      name: {description: The object's name., type: string, minLength: 1, maxLength: 253}
              serverless:
                description: >-
                  A platform that starts instances on demand, where what one costs follows from its endpoint's
                  `resources`, or a hosted API that sells tokens.
                type: object
                required: [provider]
                x-kubernetes-validations:
                - rule: >-
                    self.provider != 'OpenAI' ||
                    (has(self.pricePerMillionInputTokens) && has(self.pricePerMillionOutputTokens))
                  message: provider OpenAI needs pricePerMillionInputTokens and pricePerMillionOutputTokens
                - rule: >-
                    self.provider == 'OpenAI' || !(has(self.pricePerMillionInputTokens) ||
                    has(self.pricePerMillionCachedInputTokens) || has(self.pricePerMillionOutputTokens) ||
                    has(self.maxRequestsPerMinute) || has(self.maxTokensPerMinute))
                  message: prices of tokens and limits by the minute need provider OpenAI
                properties:
                  provider:
                    description: >-
                      The platform that runs the endpoints, which decides how calls are made and authenticated. OpenAI
                      is any hosted API that speaks that protocol. It takes language models, and the others take the rest.
                    type: string
                    enum: [AwsLambda, CloudRun, Knative, Http, OpenAI]
                  billing:
                    description: >-
                      PerCall: each call's time is billed. PerInstance: an instance's time is, and calls that
                      overlap on it share that. Defaults to PerInstance for CloudRun and Knative, and else to PerCall.
                    type: string
                    enum: [PerCall, PerInstance]
                  pricePerGiBSecond:
                    description: The price of one GiB of memory for one second. Default 0.
                    type: number
                    minimum: 0
                    maximum: 1000000
                  pricePerCPUSecond:
                    description: The price of one core for one second. Default 0.
                    type: number
                    minimum: 0
                    maximum: 1000000
                  pricePerGPUSecond:
                    description: The price of one GPU for one second. Default 0.
                    type: number
                    minimum: 0
                    maximum: 1000000
                  pricePerMillionRequests:
                    description: The price of a million calls, besides their time. Default 0.
                    type: number
                    minimum: 0
                    maximum: 1000000
                  pricePerMillionInputTokens:
                    description: The price of a million tokens of prompts. Required for OpenAI.
                    type: number
                    minimum: 0
                    maximum: 1000000
                  pricePerMillionCachedInputTokens:
                    description: The price of those that the provider had in its cache. Defaults to that of the others.
                    type: number
                    minimum: 0
                    maximum: 1000000
                  pricePerMillionOutputTokens:
                    description: The price of a million tokens of answers, reasoning included. Required for OpenAI.
                    type: number
                    minimum: 0
                    maximum: 1000000
                  maxRequestsPerMinute:
                    description: For OpenAI, the most requests in any minute, over all services. Default no limit.
                    type: number
                    minimum: 1
                    maximum: 1000000000000
                  maxTokensPerMinute:
                    description: The same for input and output tokens together. Default no limit.
                    type: number
                    minimum: 1
                    maximum: 1000000000000
                  billingIncrement:
                    description: A call's time is rounded up to a multiple of this. Default 1ms.
                    type: string
                    maxLength: 32
                    default: 1ms
                    x-kubernetes-validations:
                    - rule: >-
                        self.matches('^([0-9.]+(ns|us|ms|s|m|h))+$') &&
                        duration(self) >= duration('1us') && duration(self) <= duration('24h')
                      message: must be a duration from 1us to 24h, with a unit, such as 1ms
                  networkDelay:
                    description: The time that the network adds to a call, there and back. Default 20ms.
                    type: string
                    maxLength: 32
                    default: 20ms
                    x-kubernetes-validations: *duration
                  idleLifetime:
                    description: How long an unused instance stays warm. Default 5m.
                    type: string
                    maxLength: 32
                    default: 5m
                    x-kubernetes-validations:
                    - rule: >-
                        self.matches('^([0-9.]+(ns|us|ms|s|m|h))+$') &&
                        duration(self) >= duration('1s') && duration(self) <= duration('24h')
                      message: must be a duration from 1s to 24h, with a unit, such as 5m
                  maxConcurrency:
                    description: The most instances, or requests to a hosted API, that may run at once, over all services. Default 1000.
                    type: integer
                    minimum: 1
                    maximum: 1000000
                    default: 1000
                  maxPayload:
                    description: The largest request that the platform takes, in bytes. Default 4608Ki.
                    x-kubernetes-int-or-string: true
                    minimum: 0
                    maximum: 1000000000000000
                    pattern: *quantity
                    default: 4608Ki
          status:
            description: The pool's size and cost.
            type: object
            default: {observedGeneration: 0}  # Flux takes an object with no status for ready.
            properties:
              observedGeneration: {description: The generation of the spec that this status describes., type: integer}
              nodes: {description: How many nodes match the selector., type: integer}
              allocatable:
                description: The least that any real node has, net of DaemonSets. It overrules the spec.
                type: object
                additionalProperties: {type: string}
              linger: {description: "How long the autoscaler has been seen to keep an empty node, if longer than the spec says. It overrules the spec.", type: string}
              readyNodes: {description: How many of them are Ready., type: integer}
              desiredNodes: {description: How many the services' plans need together., type: integer}
              costPerHour: {description: Dollars an hour for the nodes that exist., type: number}
              conditions:
                description: "Ready: services can use the pool."
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status, reason]
                  properties:
                    type: {description: Which condition this is., type: string}
                    status: {description: Whether it holds., type: string, enum: ["True", "False", Unknown]}
                    reason: {description: "The cause, in one word.", type: string}
                    message: {description: The cause and the remedy., type: string}
                    observedGeneration: {description: The generation of the spec that was judged., type: integer}
                    lastTransitionTime: {description: When the status last changed., type: string, format: date-time}
