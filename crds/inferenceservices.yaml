# api/inference_service.cc reads the spec by the same rules, and api/plan.cc writes status.plan.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: inferenceservices.spillway.dev
spec:
  group: spillway.dev
  scope: Namespaced
  names:
    kind: InferenceService
    plural: inferenceservices
    singular: inferenceservice
    shortNames: [sws]
    categories: [spillway]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources: {status: {}}
    additionalPrinterColumns:
    - {name: Objective, type: string, jsonPath: ".spec.slo['latency','firstToken']"}
    - {name: P99, type: string, jsonPath: .status.observed.latency}
    - {name: Plan, type: string, jsonPath: .status.plan.summary}
    - {name: Spill, type: number, jsonPath: .status.observed.spilled}
    - {name: $/h, type: number, jsonPath: .status.observed.costPerHour}
    - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
    - {name: Mode, type: string, priority: 1, jsonPath: .spec.mode}
    - {name: Reason, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
    - {name: URL, type: string, priority: 1, jsonPath: .status.url}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: >-
          A model to serve within a latency objective. Spillway runs a gateway for it, and chooses the variant,
          replicas, batch size and serverless spill that keep the objective at the lowest cost. The name must
          start with a letter and have at most 50 lower-case letters, digits and hyphens.
        type: object
        required: [spec]
        x-kubernetes-validations:
        - rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,48}[a-z0-9])?$')
          message: metadata.name must start with a letter and be a DNS label of at most 50 characters
        - rule: >-
            !has(self.spec.service) || !has(self.spec.service.name) ||
            self.spec.service.name != self.metadata.name + '-replicas'
          message: spec.service.name is taken by the replicas' headless Service
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: The objective, and the ways in which the model may be served.
            type: object
            required: [slo, variants]
            x-kubernetes-validations:
            - rule: >-
                self.variants.all(v, !has(v.endpoints) || size(v.endpoints) == 0) ||
                (has(self.limits) && has(self.limits.maxCostPerHour))
              message: limits.maxCostPerHour is required once an endpoint is listed
            - rule: self.variants.all(v, has(v.accuracy)) || (size(self.variants) == 1 && !has(self.accuracy))
              message: variants must each have an accuracy when there are several, or when spec.accuracy is set
            - rule: >-
                self.mode != 'Recommend' || (has(self.recommend) && size(self.variants) > 0 &&
                has(self.variants[0].pools) && size(self.variants[0].pools) > 0)
              message: mode Recommend needs recommend.targetRef, and pools in the first variant
            - rule: "!has(self.slo.firstToken) || self.protocol == 'OpenAI'"
              message: protocol must be OpenAI for slo.firstToken and slo.perToken
            - rule: '!has(self.adapters) || has(self.slo.firstToken)'
              message: adapters needs slo.firstToken and slo.perToken
            - rule: '!has(self.profiling) || has(self.profiling.samples) || has(self.slo.firstToken)'
              message: profiling.samples is required, unless the service is a language model
            properties:
              slo:
                description: >-
                  The objective, measured at the gateway: `latency`, or for a language model `firstToken` and
                  `perToken`. Errors and refusals count as misses.
                type: object
                x-kubernetes-validations:
                - rule: has(self.latency) != has(self.firstToken) && has(self.firstToken) == has(self.perToken)
                  message: needs latency, or else firstToken and perToken
                properties:
                  latency:
                    description: The time within which a request is to be answered, such as `300ms`. From 1ms to 1h.
                    type: string
                    maxLength: 32
                    x-kubernetes-validations: &objective
                    - rule: >-
                        self.matches('^([0-9.]+(ns|us|ms|s|m|h))+$') &&
                        duration(self) >= duration('1ms') && duration(self) <= duration('1h')
                      message: must be a duration from 1ms to 1h, with a unit, such as 300ms
                  firstToken:
                    description: The time within which an answer is to begin, queueing included, such as `2s`.
                    type: string
                    maxLength: 32
                    x-kubernetes-validations: *objective
                  perToken:
                    description: The most that an answer's later tokens may take on average, such as `100ms`.
                    type: string
                    maxLength: 32
                    x-kubernetes-validations: *objective
                  percentile:
                    description: The percentage of requests that must be in time. Default 99.
                    type: number
                    minimum: 50
                    maximum: 99.99
                    default: 99
                  window:
                    description: >-
                      The time over which the percentile must hold, from 1m to 336h. Default 1h. A longer one lets a
                      good hour make up for a bad one, and costs less.
                    type: string
                    maxLength: 32
                    x-kubernetes-validations:
                    - rule: >-
                        self.matches('^([0-9.]+(ns|us|ms|s|m|h))+$') &&
                        duration(self) >= duration('1m') && duration(self) <= duration('336h')
                      message: must be a duration from 1m to 336h, with a unit, such as 24h
              schedule:
                description: >-
                  What you know in advance, such as a launch or a match. Replicas are ordered early enough to be Ready
                  at each start. Where entries overlap, the highest figure holds.
                type: array
                maxItems: 64
                items:
                  type: object
                  required: [start, duration, timeZone]
                  x-kubernetes-validations:
                  - rule: has(self.requestsPerSecond) || has(self.minReplicas)
                    message: needs requestsPerSecond, minReplicas or both
                  - rule: '!has(self.days) || !self.start.contains("T")'
                    message: days needs a start that has no date
                  properties:
                    name: {description: A note for people., type: string, maxLength: 253}
                    start:
                      description: >-
                        A local date and time for one occasion, such as `2027-03-01T09:00`, or a time alone for one
                        that repeats, such as `"09:00"`.
                      type: string
                      maxLength: 16
                      x-kubernetes-validations:
                      - rule: >-
                          self.matches('^([0-9]{4}-[0-9]{2}-[0-9]{2}T)?([01][0-9]|2[0-3]):[0-5][0-9]$') &&
                          (!self.contains('T') || timestamp(self + ':00Z').getFullYear() > 0)
                        message: must be a local time such as 09:00, or a date and time such as 2027-03-01T09:00
                    days:
                      description: The days on which a start with no date repeats. Default every day.
                      type: array
                      minItems: 1
                      maxItems: 7
                      items: {type: string, enum: [Mon, Tue, Wed, Thu, Fri, Sat, Sun]}
                    timeZone:
                      description: A name from the IANA database, such as `Europe/Berlin` or `UTC`.
                      type: string
                      minLength: 1
                      maxLength: 63
                      x-kubernetes-validations:
                      - rule: self != 'Local' && !self.contains(':') && timestamp('2027-01-01T00:00:00Z').getHours(self) >= 0
                        message: must name a zone of the IANA database, such as Europe/Berlin or UTC
                    duration:
                      description: How long it lasts, from 1m to 336h.
                      type: string
                      maxLength: 32
                      x-kubernetes-validations:
                      - rule: >-
                          self.matches('^([0-9.]+(ns|us|ms|s|m|h))+$') &&
                          duration(self) >= duration('1m') && duration(self) <= duration('336h')
                        message: must be a duration from 1m to 336h, with a unit, such as 2h
                    requestsPerSecond:
                      description: The least traffic to plan for, with the usual headroom.
                      type: number
                      minimum: 0
                      maximum: 1000000
                    minReplicas:
                      description: Raises `limits.minReplicas`, as far as `limits.maxReplicas`.
                      type: integer
                      minimum: 0
                      maximum: 10000
              mode:
                description: >-
                  Manage (the default) runs the plan. Hold freezes it, whatever the traffic or the spec. Recommend
                  sends every request to your own Deployment, and reports what Spillway would have run.
                type: string
                enum: [Manage, Hold, Recommend]
                default: Manage
              recommend:
                description: For mode Recommend. It may stay when the mode changes.
                type: object
                required: [targetRef]
                properties:
                  targetRef:
                    description: >-
                      The Deployment that serves the model today. Spillway never changes it. The first variant
                      describes its pods, and that variant's first pool prices them.
                    type: object
                    required: [name]
                    properties:
                      apiVersion: {description: May only be `apps/v1`., type: string, enum: [apps/v1]}
                      kind: {description: May only be `Deployment`., type: string, enum: [Deployment]}
                      name:
                        description: A Deployment in this namespace.
                        type: string
                        minLength: 1
                        maxLength: 253
                        pattern: &objectName ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
              protocol:
                description: >-
                  What clients and model servers speak: OpenInference (the default), KServeV1 (also TensorFlow
                  Serving's), OpenAI, or Http for anything else, which is never merged.
                type: string
                enum: [OpenInference, KServeV1, OpenAI, Http]
                default: OpenInference
              modelName:
                description: What clients call the model. Defaults to this object's name.
                type: string
                minLength: 1
                maxLength: 253
              adapters:
                description: >-
                  The LoRA adapters that a language model's replicas have loaded. Clients name one in place of the
                  model.
                type: array
                maxItems: 256
                x-kubernetes-list-type: set
                items: {type: string, minLength: 1, maxLength: 253}
              accuracy:
                description: >-
                  Lets variants below the best serve, in the unit of `variants[].accuracy`. Setting it declares
                  that the variants' answers are interchangeable, which embeddings of different models are not.
                  Without it, only the most accurate variants serve. After an edit the earlier bounds stand until a
                  replica or an endpoint that meets the new ones can answer.
                type: object
                x-kubernetes-validations:
                - rule: has(self.floor) || has(self.mean)
                  message: needs floor, mean or both
                properties:
                  floor:
                    description: No request is answered by a variant less accurate than this.
                    type: number
                    minimum: -1000000000
                    maximum: 1000000000
                  mean:
                    description: The least accuracy, averaged over requests.
                    type: number
                    minimum: -1000000000
                    maximum: 1000000000
              limits:
                description: Bounds on the whole service, over all of its variants.
                type: object
                x-kubernetes-validations:
                - rule: '!has(self.minReplicas) || self.minReplicas <= self.maxReplicas'
                  message: minReplicas must not exceed maxReplicas
                properties:
                  maxCostPerHour:
                    description: >-
                      The most dollars to spend in a rolling hour, on nodes and calls together. The objective is
                      missed before this is passed. Required once a variant lists an endpoint.
                    type: number
                    minimum: 0.000001
                    maximum: 1000000
                    # The server rounds the minimum down when it compares a whole number with it.
                    x-kubernetes-validations: [{rule: self > 0.0, message: must be above 0}]
                  minReplicas:
                    description: The fewest replicas on nodes. Defaults to 0 if an endpoint is listed, and else to 1.
                    type: integer
                    minimum: 0
                    maximum: 10000
                  maxReplicas:
                    description: The most replicas on nodes. Default 10000.
                    type: integer
                    minimum: 1
                    maximum: 10000
                    default: 10000
                  idleTimeout:
                    description: >-
                      With `minReplicas: 0` and no endpoint, how long the last replica is kept without a request. The
                      next request then waits for one to start. From 1s to 24h. Default 15m.
                    type: string
                    maxLength: 32
                    x-kubernetes-validations:
                    - rule: >-
                        self.matches('^([0-9.]+(ns|us|ms|s|m|h))+$') &&
                        duration(self) >= duration('1s') && duration(self) <= duration('24h')
                      message: must be a duration from 1s to 24h, with a unit, such as 15m
              profiling:
                description: >-
                  Has the operator measure each variant on each of its pools and endpoints that has no profile. A
                  variant whose revision or template changes then goes on serving as it was until that is done.
                type: object
                properties:
                  samples:
                    description: Real request bodies, one a line. Required, unless the service is a language model.
                    type: object
                    x-kubernetes-validations:
                    - rule: has(self.configMap) != has(self.persistentVolumeClaim)
                      message: needs exactly one of configMap and persistentVolumeClaim
                    properties:
                      configMap:
                        description: A ConfigMap in the service's namespace.
                        type: string
                        minLength: 1
                        maxLength: 253
                      persistentVolumeClaim:
                        description: A claim in the service's namespace, for samples past a ConfigMap's 1 MiB.
                        type: string
                        minLength: 1
                        maxLength: 253
                      path:
                        description: The key, file or folder that has the samples. By default, every file at the top.
                        type: string
                        maxLength: 253
                        x-kubernetes-validations:
                        - rule: "!self.contains('..')"
                          message: must not contain ..
                  budget:
                    description: For all of the service's measurements together. It is on top of `limits`.
                    type: object
                    properties:
                      time:
                        description: The longest that they may take, waits for nodes included. Default 30m.
                        type: string
                        default: 30m
                        maxLength: 32
                        x-kubernetes-validations:
                        - rule: >-
                            self.matches('^([0-9.]+(ns|us|ms|s|m|h))+$') && duration(self) >= duration('1s') &&
                            duration(self) <= duration('24h')
                          message: must be a duration from 1s to 24h, with a unit, such as 30m
                      cost:
                        description: Dollars for calls to endpoints and for a whole node while one is in use. Default 2.
                        type: number
                        minimum: 0.001
                        maximum: 1000000
                        default: 2
                  margin:
                    description: >-
                      How much faster than its first, short reading a candidate is allowed to turn out. Default 1.1;
                      1.25 is cautious, and slower.
                    type: number
                    minimum: 1
                    maximum: 10
                    default: 1.1
                  calls:
                    description: The timed calls for each batch size that is tested. Default 400.
                    type: integer
                    minimum: 100
                    maximum: 1000000
                    default: 400
                  cores:
                    description: >-
                      The cores to try. By default the template's and 1, 2, 4 and 8, as far as they fit; with a GPU,
                      only the template's.
                    type: array
                    minItems: 1
                    maxItems: 10
                    x-kubernetes-list-type: set
                    items: {type: integer, minimum: 1, maximum: 1000}
                  concurrency:
                    description: The numbers of parallel jobs to try. Default 1 and 2.
                    type: array
                    minItems: 1
                    maxItems: 10
                    x-kubernetes-list-type: set
                    items: {type: integer, minimum: 1, maximum: 1000}
                    default: [1, 2]
                  batchSizes:
                    description: The batch sizes to try, besides 1. Default 1 to 64 in doublings.
                    type: array
                    minItems: 1
                    maxItems: 10
                    x-kubernetes-list-type: set
                    items: {type: integer, minimum: 1, maximum: 65536}
                    default: [1, 2, 4, 8, 16, 32, 64]
              gateway:
                description: The pods that receive, batch and route this service's requests.
                type: object
                properties:
                  replicas:
                    description: How many gateway pods to run, or more while the load needs more dispatchers. Default 2.
                    type: integer
                    minimum: 1
                    maximum: 32
                    default: 2
                  shared:
                    description: >-
                      Whether to use gateways that the namespace's services share. Defaults to true if the namespace
                      has the label `spillway.dev/gateways: shared`, and else to false.
                    type: boolean
                  serviceAccountName:
                    description: An existing ServiceAccount for the gateway. By default Spillway makes one.
                    type: string
                  maxBodySize:
                    description: The largest request body, both before and after decompression. Default 64Mi.
                    default: 64Mi
                    x-kubernetes-int-or-string: true
                    minimum: 0
                    maximum: 1000000000000000
                    # Each suffix takes only as many digits as keep it below 1Ei.
                    pattern: &quantity ^\+?([0-9]{1,18}(\.[0-9]*)?[num]?|[0-9]{1,12}(\.[0-9]*)?([kM]|[KM]i)|([0-9]{1,6}(\.[0-9]*)?|\.[0-9]+)([numkMGT]|[KMGT]i|[eE](-1?[0-9]|\+?(1[0-2]|[0-9])))?)$
                  maxBufferedSize:
                    description: >-
                      The bytes of requests and unsent answers that one gateway holds before it refuses more.
                      Default 256Mi.
                    default: 256Mi
                    x-kubernetes-int-or-string: true
                    minimum: 0
                    maximum: 1000000000000000
                    pattern: *quantity
                  maxBatchWork:
                    description: >-
                      Caps a batch of texts or other inputs of uneven length: its rows times the bytes of its
                      longest input. Raise it to merge encoded images. Default 64Ki.
                    default: 64Ki
                    x-kubernetes-int-or-string: true
                    minimum: 0
                    maximum: 1000000000000000
                    pattern: *quantity
                  apiKeys:
                    description: >-
                      Has the gateways refuse, with 401, every request that lacks one of these keys. A caller who
                      has one may be answered by an endpoint without a replica being asked.
                    type: object
                    required: [secretName]
                    properties:
                      secretName:
                        description: A Secret in this namespace. Each of its entries is a key, under a name of your choice.
                        type: string
                        minLength: 1
                        maxLength: 253
                        pattern: *objectName
                  public:
                    description: >-
                      Declares that the model servers answer anyone. Otherwise a request spills only once a replica
                      has shown that it would accept its caller.
                    type: boolean
                  idempotent:
                    description: >-
                      Declares that every request is safe to run twice, so that any is tried again after a failure.
                      Otherwise a POST under `Http` or in mode Recommend needs an `Idempotency-Key` for that.
                    type: boolean
                  podTemplate:
                    description: >-
                      Laid over the gateways' pod template. Mappings merge, as do list items of the same `name`;
                      other lists are replaced. The gateway's container is named `gateway`.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      metadata: {description: Labels and annotations., type: object, x-kubernetes-preserve-unknown-fields: true}
                      spec: {description: See `kubectl explain pod.spec`., type: object, x-kubernetes-preserve-unknown-fields: true}
              rollout:
                description: How replicas are replaced.
                type: object
                properties:
                  maxUnavailable:
                    description: >-
                      How many old replicas may stop before their replacements are Ready, in a rollout or a
                      drain. Raise it where the cluster has no spare device. Default 0.
                    type: integer
                    minimum: 0
                    maximum: 10000
                    default: 0
                  steps:
                    description: >-
                      The shares of traffic on which a new revision is tried before it takes all of it. The default
                      is 10% and then 50%, for 30s each, and is skipped if there is no traffic. An empty list tries
                      nothing.
                    type: array
                    maxItems: 20
                    items:
                      type: object
                      required: [weight]
                      properties:
                        weight:
                          description: The percentage of requests that it is offered. At 0 it gets only those that ask for it.
                          type: integer
                          minimum: 0
                          maximum: 100
                        pause:
                          description: How long the step lasts, up to 24h, or `Manual` to wait for a person. Default 30s.
                          type: string
                          maxLength: 32
                          x-kubernetes-validations:
                          - rule: >-
                              self == 'Manual' ||
                              self.matches('^([0-9.]+(ns|us|ms|s|m|h))+$') && duration(self) <= duration('24h')
                            message: must be Manual, or a duration up to 24h with a unit, such as 5m
                  maxSlowdown:
                    description: A new revision whose calls take more than this many times as long is rolled back. Default 1.5.
                    type: number
                    minimum: 1.1
                    maximum: 1000
                    x-kubernetes-validations: [{rule: self > 1.0, message: must be at least 1.1}]
              service:
                description: The Kubernetes Service that clients call. Spillway makes it, and never adopts an existing one.
                type: object
                x-kubernetes-validations:
                  - rule: '!has(self.grpcPort) || self.grpcPort != (has(self.port) ? self.port : 80)'
                    message: grpcPort must differ from port, which takes gRPC too
                properties:
                  name:
                    description: The Service's name. Defaults to this object's name.
                    type: string
                    pattern: ^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$
                  port:
                    description: The Service's port, for HTTP and gRPC alike. Default 80.
                    type: integer
                    minimum: 1
                    maximum: 65535
                    default: 80
                  grpcPort:
                    description: >-
                      A second port that is marked as gRPC's, for a mesh or an ingress that must be told, or for clients
                      that expect one, such as 8001. By default there is none.
                    type: integer
                    minimum: 1
                    maximum: 65535
                  annotations:
                    description: Annotations to put on the Service.
                    type: object
                    additionalProperties: {type: string}
              variants:
                description: The forms of the model that may serve, such as fp32 and int8. Editing one rolls its replicas.
                type: array
                minItems: 1
                maxItems: 32
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  x-kubernetes-validations:
                  - rule: (has(self.pools) && size(self.pools) > 0) || (has(self.endpoints) && size(self.endpoints) > 0)
                    message: needs pools, endpoints or both
                  - rule: '!has(self.pools) || size(self.pools) == 0 || has(self.template)'
                    message: template is required, since the variant lists pools
                  - rule: >-
                      !has(self.template) || !has(self.container) ||
                      self.template.spec.containers.exists(c, c.name == self.container)
                    message: container is not in the template
                  - rule: >-
                      !has(self.template) || has(self.port) || has(self.grpcPort) || self.template.spec.containers.all(c,
                      c.name != (has(self.container) ? self.container : self.template.spec.containers[0].name) ||
                      (has(c.ports) && size(c.ports) > 0))
                    message: port is required, since the container lists no ports
                  properties:
                    name:
                      description: Names the variant in profiles, in metrics and in each answer's Spillway-Variant header.
                      type: string
                      pattern: &name ^[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?$
                    revision:
                      description: Any text that changes when the weights do. A profile that records another revision does not apply.
                      type: string
                      maxLength: 253
                    accuracy:
                      description: >-
                        A score in your own unit, where higher is better. Required when there are several
                        variants, or when `spec.accuracy` is set.
                      type: number
                      minimum: -1000000000
                      maximum: 1000000000
                    modelName:
                      description: What this variant's server calls the model. Defaults to `spec.modelName`.
                      type: string
                      minLength: 1
                      maxLength: 253
                    pools:
                      description: The CapacityPools of nodes on which replicas may run.
                      type: array
                      maxItems: 16
                      x-kubernetes-list-type: set
                      items: {type: string, minLength: 1, maxLength: 63}
                    container:
                      description: The template's container that is the model server. Defaults to the first.
                      type: string
                      minLength: 1
                      maxLength: 63
                    port:
                      description: >-
                        The model server's HTTP port. Defaults to the first that its container lists, other than `grpcPort` and, if
                        there is that, one for metrics. A server that has no other, or whose `port` is its `grpcPort`, speaks only gRPC.
                      type: integer
                      minimum: 1
                      maximum: 65535
                    grpcPort:
                      description: >-
                        The model server's gRPC port. Defaults to the first of its container's whose name starts with `grpc`,
                        unless `port` is not one of that container's.
                      type: integer
                      minimum: 1
                      maximum: 65535
                    # A profile records a hash of the template as it stands in the user's file, so nothing in
                    # here may be defaulted or pruned. Only what Spillway itself reads is described.
                    template:
                      description: >-
                        A pod template, as in a Deployment. Required with `pools`. Spillway sets the model
                        server's resources from the profile, and tells it the plan in SPILLWAY_THREADS,
                        SPILLWAY_CONCURRENCY, SPILLWAY_MAX_BATCH and, unless you set it, OMP_NUM_THREADS.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      required: [spec]
                      properties:
                        spec:
                          description: See `kubectl explain pod.spec`.
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          required: [containers]
                          properties:
                            containers:
                              description: The model server, and any others that run beside it.
                              type: array
                              minItems: 1
                              maxItems: 32
                              items:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                                required: [name]
                                properties:
                                  name: {description: Unique in the pod., type: string, minLength: 1, maxLength: 63}
                                  ports:
                                    description: The model server's first is the default for the variant's `port`.
                                    nullable: true
                                    type: array
                                    items:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                      required: [containerPort]
                                      properties:
                                        containerPort: {description: The port's number., type: integer, minimum: 1, maximum: 65535}
                                  resources:
                                    description: The model server's are used until the variant has a profile.
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                    properties:
                                      requests: &amounts
                                        description: Quantities by resource name.
                                        nullable: true
                                        type: object
                                        additionalProperties:
                                          x-kubernetes-preserve-unknown-fields: true  # A pod may ask for `cpu: 0.5`.
                                          minimum: 0
                                          pattern: *quantity
                                      limits: *amounts
                    endpoints:
                      description: >-
                        Serverless copies of this variant that you have deployed, or hosted APIs that have it. They take
                        the requests that would be late on nodes. Requests leave the cluster only for these.
                      type: array
                      maxItems: 16
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [name]
                      items:
                        type: object
                        required: [name, pool, url]
                        properties:
                          name:
                            description: Names the endpoint in profiles and metrics.
                            type: string
                            pattern: *name
                          pool:
                            description: The serverless CapacityPool that gives its prices.
                            type: string
                            minLength: 1
                            maxLength: 63
                          url:
                            description: >-
                              An http or https URL with no password or query. Each request's path is added to it.
                              A server that speaks gRPC has `grpc://HOST:PORT`, or `grpcs://` for TLS.
                              An AwsLambda URL that ends in `/2015-03-31/functions/NAME/invocations` is called by Invoke.
                              An OpenAI URL is the provider's base URL, which usually ends in `/v1`.
                            type: string
                            maxLength: 2048
                            pattern: ^(https?://[-A-Za-z0-9._:\[\]]+(/[-A-Za-z0-9._~%/:@+=,$]*)?|grpcs?://[-A-Za-z0-9._:\[\]]+)$
                          revision:
                            description: >-
                              The revision that is deployed there. The endpoint gets no traffic while this differs
                              from the variant's. Defaults to the variant's.
                            type: string
                            maxLength: 253
                          modelName:
                            description: What it calls the model. Defaults to the variant's `modelName`.
                            type: string
                            minLength: 1
                            maxLength: 253
                          adapters:
                            description: >-
                              What it calls each of `spec.adapters` that it has. Requests for any other adapter stay
                              on nodes.
                            type: object
                            additionalProperties: {type: string}
                          resources:
                            description: >-
                              What one instance is billed for, such as `{memory: 3538Mi}`.
                            type: object
                            additionalProperties: {x-kubernetes-int-or-string: true, minimum: 0, maximum: 1000000000000000, pattern: *quantity}
                          concurrency:
                            description: How many calls one instance takes at once. Default 1.
                            type: integer
                            minimum: 1
                            maximum: 1000
                            default: 1
                          minScale:
                            description: >-
                              For Knative, the Service's `autoscaling.knative.dev/min-scale`. Calls cannot keep more than one
                              pod warm there, so only these are counted on for a burst. Default 0.
                            type: integer
                            minimum: 0
                            maximum: 10000
                            default: 0
                          auth:
                            description: How calls to it are authenticated.
                            type: object
                            properties:
                              forwardCredentials:
                                description: >-
                                  Whether it gets callers' own credentials, such as Authorization and Cookie.
                                  Default false.
                                default: false
                                type: boolean
                              anonymous:
                                description: >-
                                  Whether to call a public AwsLambda or CloudRun endpoint without the gateway's
                                  cloud identity. Default false.
                                default: false
                                type: boolean
                              region:
                                description: The AwsLambda region to sign for. Defaults to the one in the URL, or else to AWS_REGION.
                                type: string
                                minLength: 1
                                maxLength: 63
                                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                              audience:
                                description: The audience of a CloudRun ID token. Defaults to the URL without its path.
                                type: string
                                minLength: 1
                                maxLength: 2048
                              header:
                                description: >-
                                  A header to add, with its value from a Secret. The Secret is mounted in the
                                  gateways, and the operator never reads it.
                                type: object
                                required: [secretKeyRef]
                                properties:
                                  name:
                                    description: The header's name. Default Authorization.
                                    type: string
                                    minLength: 1
                                    maxLength: 253
                                    pattern: ^[-_A-Za-z0-9]+$
                                    default: Authorization
                                  prefix: {description: 'Text to put before the value, such as `"Bearer "`.', type: string, maxLength: 253}
                                  secretKeyRef:
                                    description: Where the value is.
                                    type: object
                                    required: [name, key]
                                    properties:
                                      name:
                                        description: A Secret in this namespace.
                                        type: string
                                        minLength: 1
                                        maxLength: 253
                                        pattern: *objectName
                                      key:
                                        description: One of its keys.
                                        type: string
                                        minLength: 1
                                        maxLength: 253
                                        pattern: ^[-_A-Za-z0-9][-._A-Za-z0-9]*$
          status:
            description: What Spillway has planned and seen.
            type: object
            default: {observedGeneration: 0}  # Flux takes an object with no status for ready.
            properties:
              observedGeneration: {description: The generation of the spec that this status describes., type: integer}
              url: {description: Where clients in the cluster call the service., type: string}
              childrenHash: {description: "Of the objects made for it, so that a new leader need not apply them again.", type: string}
              gateway:
                description: Which gateways serve it. Absent if it has its own, and does not ask to share.
                type: object
                properties:
                  serving:
                    description: >-
                      The shared set that its Service selects, which is also the name of the Service that routes by
                      model. Empty for its own gateways.
                    type: string
                  shared: {description: "That set, and any that it is moving to or from.", type: array, items: {type: string}}
                  port: {description: Its port on shared gateways., type: integer}
                  message: {description: Why it cannot share., type: string}
              conditions:
                description: >-
                  Ready: requests can be answered. RolledOut: the replicas match the plan. MeetingSLO: the
                  objective is kept. Profiled: the plan rests on measurements.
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
              profiling:
                description: What the operator has measured, and is measuring.
                type: object
                properties:
                  runs:
                    description: One for each variant and pool or endpoint.
                    type: array
                    items:
                      type: object
                      properties:
                        id: {description: Ends the name of its Job., type: string}
                        variant: {description: The variant that is measured., type: string}
                        pool: {description: The CapacityPool that it is measured on., type: string}
                        endpoint: {description: "The endpoint, for a serverless pool.", type: string}
                        state: {description: "Running, Done or Failed.", type: string}
                        percent: {description: How far it has come., type: integer}
                        message: {description: "What it is doing, what it found or why it failed.", type: string}
                        started: {description: When it began., type: string}
                        finished: {description: When it ended., type: string}
                        cost: {description: The dollars counted against the budget., type: number}
                  serving:
                    description: The variants as they serve, which is as they were while a change awaits its profile.
                    type: array
                    items: {type: object, x-kubernetes-preserve-unknown-fields: true}
              outOfMemory:
                description: Batch sizes at which a replica was killed for memory. The plan stays below them.
                type: array
                items:
                  type: object
                  properties:
                    shape: {description: "A hash of the variant's revision and template, the pool and the shape.", type: string}
                    batchSize: {description: The largest batch that the replica was being sent., type: integer}
                    message: {description: "What happened, and the remedy.", type: string}
              observed:
                description: Recent traffic, as the gateways saw it.
                type: object
                properties:
                  requestsPerSecond: {description: The rate of arrivals., type: number}
                  latency: {description: "The latency, or the time to the first token, at the objective's percentile.", type: string}
                  perToken: {description: The mean time of an answer's later tokens at that percentile., type: string}
                  inputTokensPerSecond: {description: Of the requests that were answered., type: number}
                  outputTokensPerSecond: {description: Of the requests that were answered., type: number}
                  inTime: {description: "The share of requests answered in time, from 0 to 1.", type: number}
                  errors: {description: "The share that a model server failed, from 0 to 1.", type: number}
                  spilled: {description: "The share answered by serverless endpoints, from 0 to 1.", type: number}
                  costPerHour: {description: Dollars an hour for nodes and calls at the present rate., type: number}
                  callsCostLastHour: {description: Dollars spent on serverless calls in the last hour., type: number}
              forecast:
                description: The traffic that is expected, in rows a second. It is written together with `observed`.
                type: object
                properties:
                  at: {description: When this was written., type: string}
                  lead: {description: "How far ahead `ahead` is: one start-up.", type: string}
                  ahead:
                    description: The forecast for `lead` after `at`.
                    type: object
                    properties: &band
                      low: {description: The rate is expected to be below this for 5% of the time., type: number}
                      middle: {description: The median., type: number}
                      high: {description: It is expected to be above this for 5% of the time., type: number}
                  due: {description: What had been forecast for `at`., type: object, properties: *band}
                  came: {description: The mean of the minute before `at`., type: number}
                  surgePeriod: {description: "If a surge that recurs on the clock is due, its period.", type: string}
                  scheduled: {description: Whether `spec.schedule` has raised the forecast., type: boolean}
                  historyMinutes: {description: How far back the history goes., type: integer}
                  allowanceLeft:
                    description: >-
                      The part of the misses allowed in `slo.window` that is unspent. Below 0, the objective is broken.
                    type: number
              spending:
                description: What calls have cost in the last hour, so that the cost limit outlasts restarts.
                type: object
                properties:
                  version: {description: "Of this format, which is 1.", type: integer}
                  accounts:
                    description: One for each run of a gateway. Times are Unix seconds, and amounts are dollars.
                    type: array
                    items:
                      type: object
                      properties:
                        pod: {description: The gateway's pod., type: string}
                        opened: {description: When it started., type: number}
                        asOf: {description: When it last reported., type: number}
                        closed: {description: By when it had stopped., type: number}
                        perSecond: {description: What it was then spending., type: number}
                        held: {description: The most that its calls in flight could cost., type: number}
                        byMinute: {description: "The minute of `asOf`, and those before it.", type: array, items: {type: number}}
              recommendation:
                description: In mode Recommend, what Spillway would have run in place of your Deployment, in dollars.
                type: object
                properties:
                  summary: {description: The plan that it would run now., type: string}
                  costPerHour: {description: "That plan's nodes, spill, warming and gateways.", type: number}
                  targetCostPerHour: {description: Your Deployment's part of its nodes., type: number}
                  watchedSeconds: {description: How long the gateways' traffic has been followed., type: integer}
                  cost: {description: What Spillway would have spent in that time., type: number}
                  targetCost: {description: What your Deployment has cost in that time., type: number}
              explanation:
                description: What `kubectl spillway explain` shows. It is written together with `observed`.
                type: object
                properties:
                  windowSeconds: {description: How far back the traffic behind these prices goes., type: integer}
                  forForecast: {description: Whether they are for the forecast traffic instead., type: boolean}
                  meanRowsPerSecond: {description: That traffic's mean., type: number}
                  requiredRowsPerSecond: {description: What nodes and endpoints together must be able to take., type: number}
                  fleet: &fleet {description: "Replicas, with their variants, pools and shapes.", type: string}
                  costPerHour: &price {description: Dollars an hour for its nodes and spill at that traffic., type: number}
                  runnersUp:
                    description: The next best fleets, and then what cannot serve at all.
                    type: array
                    items:
                      type: object
                      properties:
                        fleet: *fleet
                        costPerHour: *price
                        reason: {description: Why it lost., type: string}
                  whatIf:
                    description: The best fleets for a looser objective or a lower accuracy floor.
                    type: array
                    items:
                      type: object
                      properties:
                        change: {description: The edit of the spec., type: string}
                        fleet: *fleet
                        savingPerHour: {description: Dollars an hour less than the best fleet for the spec as it is., type: number}
                  unused:
                    description: What the service lists and cannot use, each with its remedy.
                    type: array
                    items: {type: string}
              # Unknown fields are kept, so that an operator that is upgraded before its CRDs loses none.
              plan:
                description: What should be running. Gateways go on serving from it while the operator is away.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  summary: {description: The plan in a few words., type: string}
                  reason: {description: "Why this is the plan, in one word.", type: string}
                  message: {description: The reason as a sentence., type: string}
                  nodeCostPerHour: {description: "Dollars an hour for nodes that count toward its cost limit, those that it has just given up included.", type: number}
                  revision: {description: A hash of the variants' revisions and pod templates., type: string}
                  canary:
                    description: The new revision that is being tried, or that was rolled back. `revision` is then the old one's.
                    type: object
                    properties:
                      id: {description: Differs for each try., type: string}
                      edit: {description: A hash of the revisions and the rollout settings that are being tried., type: string}
                      state: {description: "Testing, Paused or RolledBack.", type: string}
                      step: {description: "Its position in `rollout.steps`, from 0.", type: integer}
                      weight: {description: The percentage of requests that it is offered., type: integer}
                      maxSlowdown: {description: As in the spec., type: number}
                      since: {description: The Unix second at which it began to serve in this step., type: integer}
                      approval:
                        description: The value of the annotation `spillway.dev/approve` that ends the pause, or tries it again.
                        type: string
                      verdict: {description: Why it was rolled back., type: string}
                  dispatchers: {description: How many of the gateways' threads divide the back ends among them. Absent for one., type: integer}
                  wakeTime: {description: "For a service that scales to zero, how long a request may wait for a replica to start.", type: string}
                  accuracy:
                    description: The bounds in force. After an edit they are the earlier ones, until something meets the new.
                    type: object
                    properties:
                      floor: {description: As in the spec., type: number}
                      mean: {description: As in the spec., type: number}
                  nodeCosts:
                    description: The bill for nodes over the last hour, which counts toward the cost limit.
                    type: object
                    properties:
                      release: {description: How long nodes may be billed after the money for them has run out., type: string}
                      steps:
                        description: Each change of the bill, as `perHour` and the Unix second `since`.
                        type: array
                        items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                  open:
                    description: The kinds of request that replicas answer for anyone, which may always spill.
                    type: object
                    properties:
                      revision: {description: The plan's `revision` when replicas showed it., type: string}
                      kinds: {description: "Hashes of a method, a path and the names of credentials.", type: array, items: {type: string}}
                  tokens:
                    description: For a language model, the size of the requests that are planned for. Each is one row.
                    type: object
                    properties:
                      input: {description: The mean of their input tokens., type: number}
                      output: {description: The mean of their output tokens., type: number}
                      cached: {description: The share of input tokens that a prefix cache holds., type: number}
                      spread: {description: The mean square of the inputs over the square of their mean., type: number}
                  groups:
                    description: Sets of identical replicas. Each is one Deployment.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        name: &backend {description: Unique in the plan., type: string}
                        variant: &variant {description: The variant that answers., type: string}
                        revision: &revision {description: "The variant's, or a hash of its pod template if it names none.", type: string}
                        build: &build {description: "A hash that changes with the model or its server, but not with its shape.", type: string}
                        side: &side {description: "While there is a canary, Old or New. Absent if it serves both.", type: string}
                        unchecked: &unchecked {description: Whether gateways must compare answers before they merge., type: boolean}
                        pool: &pool {description: The CapacityPool that it runs in., type: string}
                        modelName: &modelName {description: What its server calls the model., type: string}
                        accuracy: &accuracy {description: The variant's accuracy., type: number}
                        concurrency: &concurrency {description: Batches that one replica or instance runs at once., type: integer}
                        batchSize: &batchSize {description: The most rows that are merged into one call., type: integer}
                        startup: &startup {description: How long one replica or instance takes to start., type: string}
                        batches: &batches
                          description: The profiled `p50` and `p99` of each batch `size`. Empty without a profile.
                          type: array
                          items: {type: object, x-kubernetes-preserve-unknown-fields: true}
                        cacheTokens: {description: As in a language model's profile., type: integer}
                        iteration: &profiled {description: As in a language model's profile., type: object, x-kubernetes-preserve-unknown-fields: true}
                        resources: {description: What each replica requests., type: object, additionalProperties: {type: string}}
                        parameters: {description: The shape's environment variables., type: object, additionalProperties: {type: string}}
                        port: {description: The model server's port., type: integer}
                        grpcPort: {description: 'Its gRPC port, if it has one.', type: integer}
                        replicas: {description: How many replicas should run., type: integer}
                        share: {description: This group's share of the planned capacity on nodes., type: number}
                        retiring: {description: Whether it is kept only until its replacement is Ready., type: boolean}
                        pricePerGBTransferred: &transfer {description: Dollars for each GB of requests and answers., type: number}
                        target: {description: "Your own Deployment, if these are its pods.", type: string}
                        selector: {description: That Deployment's label selector., type: string}
                  endpoints:
                    description: The serverless endpoints that may take requests, cheapest first.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        name: *backend
                        variant: *variant
                        revision: *revision
                        build: *build
                        side: *side
                        unchecked: *unchecked
                        pool: *pool
                        modelName: *modelName
                        accuracy: *accuracy
                        concurrency: *concurrency
                        batchSize: *batchSize
                        startup: *startup
                        batches: *batches
                        url: {description: Where it is called., type: string}
                        warm: {description: How many instances are kept warm., type: integer}
                        maxWarm: {description: "The most instances that can be kept warm, if the provider bounds that.", type: integer}
                        maxInstances: {description: This service's part of the pool's concurrency., type: integer}
                        maxPayload: {description: The largest request that it takes., type: string}
                        networkDelay: {description: The time that the network adds to a call., type: string}
                        idleLifetime: {description: How long an unused instance stays warm., type: string}
                        pricePerSecond: {description: Dollars for each second of a call., type: number}
                        pricePerCall: {description: Dollars for each call., type: number}
                        pricePerGBTransferred: *transfer
                        billingIncrement: {description: A call's time is rounded up to a multiple of this., type: string}
                        perInstance: {description: Whether calls that overlap on an instance share the price of its time., type: boolean}
                        provider: {description: The pool's provider., type: string}
                        firstToken: *profiled
                        perToken: *profiled
                        pricePerMillionInputTokens: &listed {description: As in a hosted API's pool., type: number}
                        pricePerMillionCachedInputTokens: *listed
                        pricePerMillionOutputTokens: *listed
                        maxRequestsPerMinute: &part {description: This service's part of the pool's limit., type: number}
                        maxTokensPerMinute: *part
                        adapters: {description: The endpoint's `adapters`., type: object, additionalProperties: {type: string}}
                        auth: {description: The endpoint's `auth`. It holds no secret., type: object, x-kubernetes-preserve-unknown-fields: true}
