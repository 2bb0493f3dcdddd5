# api/model_profile.cc reads the spec by the same rules.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: modelprofiles.spillway.dev
spec:
  group: spillway.dev
  scope: Namespaced
  names:
    kind: ModelProfile
    plural: modelprofiles
    singular: modelprofile
    categories: [spillway]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Service, type: string, jsonPath: .spec.service}
    - {name: Variant, type: string, jsonPath: .spec.variant}
    - {name: Pool, type: string, jsonPath: .spec.pool}
    - {name: Revision, type: string, jsonPath: .spec.revision}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: How fast one variant of a service runs in one pool. `spillway profile` writes it.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: What was measured, and the measurements.
            type: object
            required: [service, variant, pool, shapes]
            x-kubernetes-validations:
            - rule: self.shapes.all(s, has(s.batches) != (has(self.unit) && self.unit == 'Tokens'))
              message: each shape needs batches, or else the profile needs the unit Tokens
            properties:
              service: {description: An InferenceService in this namespace., type: string, minLength: 1, maxLength: 63}
              variant: {description: One of that service's variants., type: string, minLength: 1, maxLength: 63}
              pool: {description: The CapacityPool that it ran in., type: string, minLength: 1, maxLength: 63}
              revision:
                description: If set, the profile applies only while the variant has this revision.
                type: string
                maxLength: 253
              templateHash:
                description: >-
                  If set, the profile applies only while the variant's pod template is the one that was measured.
                  Remove it to keep a profile across an edit that does not change the speed.
                type: string
                maxLength: 253
              unit:
                description: Rows (the default) for a model that runs batches, or Tokens for a language model.
                type: string
                enum: [Rows, Tokens]
              shapes:
                description: The ways of running the variant that Spillway may choose among.
                type: array
                minItems: 1
                maxItems: 256
                items:
                  type: object
                  x-kubernetes-validations:
                  - rule: has(self.resources) != has(self.endpoint)
                    message: needs exactly one of resources and endpoint
                  - rule: >-
                      has(self.iteration) == (!has(self.batches) && has(self.resources)) &&
                      has(self.cacheTokens) == has(self.iteration)
                    message: needs batches or, for tokens on nodes, iteration and cacheTokens
                  - rule: >-
                      has(self.firstToken) == (!has(self.batches) && has(self.endpoint)) &&
                      has(self.perToken) == has(self.firstToken)
                    message: needs batches or, for tokens at an endpoint, firstToken and perToken
                  properties:
                    resources:
                      description: >-
                        For a pool of nodes, what one replica requests, such as `{cpu: 2, memory: 1536Mi}`.
                      type: object
                      minProperties: 1
                      additionalProperties:
                        x-kubernetes-int-or-string: true
                        minimum: 0
                        maximum: 1000000000000000
                        # Each suffix takes only as many digits as keep it below 1Ei.
                        pattern: ^\+?([0-9]{1,18}(\.[0-9]*)?[num]?|[0-9]{1,12}(\.[0-9]*)?([kM]|[KM]i)|([0-9]{1,6}(\.[0-9]*)?|\.[0-9]+)([numkMGT]|[KMGT]i|[eE](-1?[0-9]|\+?(1[0-2]|[0-9])))?)$
                    neighbours:
                      description: How many other servers were busy on its GPU while it was measured. Default 0.
                      type: integer
                      minimum: 0
                      maximum: 1000
                    answersChecked:
                      description: >-
                        Whether merged answers have been compared with single ones, as `spillway profile` does.
                        Otherwise each gateway makes that check on live traffic before it merges.
                      type: boolean
                    endpoint:
                      description: For a serverless pool, the name of one of the variant's endpoints.
                      type: string
                      minLength: 1
                      maxLength: 63
                    concurrency:
                      description: How many batches were in flight at once, or the most requests that an engine runs. Default 1.
                      type: integer
                      minimum: 1
                      maximum: 10000
                      default: 1
                    startup:
                      description: The time from starting a replica or instance until it answers. Default 0s.
                      type: string
                      maxLength: 32
                      x-kubernetes-validations:
                      - rule: self.matches('^([0-9.]+(ns|us|ms|s|m|h))+$') && duration(self) <= duration('24h')
                        message: must be a duration of at most 24h, with a unit, such as 20s
                    parameters:
                      description: Environment variables that the model server gets when it runs in this shape.
                      type: object
                      additionalProperties: {type: string}
                    batches:
                      description: >-
                        The time of one call at each batch size, without queueing or network delay. Requests are
                        never merged beyond the largest size here, nor up to one that failed.
                      type: array
                      minItems: 1
                      maxItems: 64
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [size]
                      items:
                        type: object
                        required: [size]
                        x-kubernetes-validations:
                        - rule: has(self.p50) != has(self.failure) && has(self.p99) != has(self.failure)
                          message: needs p50 and p99, or else a failure
                        - rule: '!has(self.p50) || !has(self.p99) || duration(self.p99) >= duration(self.p50)'
                          message: p99 must be at least p50
                        properties:
                          size: {description: Rows in the batch., type: integer, minimum: 1, maximum: 1000000}
                          p50:
                            description: The median time, such as `12.5ms`.
                            type: string
                            maxLength: 32
                            x-kubernetes-validations: &duration
                            - rule: >-
                                self.matches('^([0-9.]+(ns|us|ms|s|m|h))+$') &&
                                duration(self) >= duration('1us') && duration(self) <= duration('24h')
                              message: must be a duration from 1us to 24h, with a unit, such as 12.5ms
                          p99:
                            description: The time that 99% of calls stayed within.
                            type: string
                            maxLength: 32
                            x-kubernetes-validations: *duration
                          failure:
                            description: Why this size cannot be served, such as OutOfMemory or AnswersDiffer.
                            type: string
                            minLength: 1
                            maxLength: 253
                    cacheTokens:
                      description: The tokens that the engine's KV cache holds.
                      type: integer
                      minimum: 1
                      maximum: 1000000000
                    iteration:
                      description: >-
                        The time of one iteration of the engine, which reads P tokens of prompts and gives a token to each
                        of B requests: `baseMs + tokenMs * max(0, P + B - freeTokens) + sequenceMs * B + contextMs * C +
                        attentionMs * Q`.
                      type: object
                      required: [maxTokens, baseMs, tokenMs]
                      properties:
                        maxTokens:
                          description: The most that P + B can be.
                          type: integer
                          minimum: 1
                          maximum: 1000000
                        freeTokens:
                          description: The tokens that cost nothing, as the GPU is waiting for weights anyway. Default 0.
                          type: integer
                          minimum: 0
                          maximum: 1000000
                        baseMs:
                          description: Milliseconds for every iteration.
                          type: number
                          minimum: 0.01
                          maximum: 1000000
                        tokenMs:
                          description: Milliseconds for each further token.
                          type: number
                          minimum: 0
                          maximum: 1000000
                        sequenceMs:
                          description: Milliseconds for each of the B requests. Default 0.
                          type: number
                          minimum: 0
                          maximum: 1000000
                        contextMs:
                          description: Milliseconds for each of the C tokens that they hold in the cache. Default 0.
                          type: number
                          minimum: 0
                          maximum: 1000000
                        attentionMs:
                          description: Milliseconds for each of the Q pairs of a token in P and one before it in its prompt. Default 0.
                          type: number
                          minimum: 0
                          maximum: 1000000
                    firstToken:
                      description: The time from sending a request to a hosted API until its first token.
                      type: object
                      required: [p50, p99]
                      x-kubernetes-validations: &ordered
                      - rule: duration(self.p99) >= duration(self.p50)
                        message: p99 must be at least p50
                      properties: &percentiles
                        p50: {description: The median., type: string, maxLength: 32, x-kubernetes-validations: *duration}
                        p99: {description: The time that 99% of requests stayed within., type: string, maxLength: 32, x-kubernetes-validations: *duration}
                    perToken:
                      description: The mean time of each later token of a hosted API's answer.
                      type: object
                      required: [p50, p99]
                      x-kubernetes-validations: *ordered
                      properties: *percentiles
