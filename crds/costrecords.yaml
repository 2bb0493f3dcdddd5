# lib/api/cost_record.cc reads and writes the spec.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: costrecords.spillway.dev
spec:
  group: spillway.dev
  scope: Namespaced
  names:
    kind: CostRecord
    plural: costrecords
    singular: costrecord
  versions:
  - name: v1alpha1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        description: >-
          What all services and pools cost in one hour or one day of UTC. The operator writes these in its own
          namespace, and `spillway cost` reads them.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: Times are Unix seconds, and amounts are dollars.
            type: object
            required: [version]
            properties:
              version: {description: "Of this format, which is 1.", type: integer}
              from: {description: The start of the time that it covers., type: integer}
              until: {description: The end of that time., type: integer}
              services:
                description: Each service that existed in that time.
                type: array
                items:
                  type: object
                  required: [namespace, name]
                  properties:
                    namespace: {description: The service's., type: string}
                    name: {description: The service's., type: string}
                    labels: {description: "The service's, as they last were.", type: object, additionalProperties: {type: string}}
                    seconds: {description: For how long it existed., type: integer}
                    nodes: {description: For the room that its replicas requested., type: number}
                    calls: {description: "For calls to functions, and for transfer.", type: number}
                    tokens: {description: For calls to hosted APIs., type: number}
                    gateways: {description: "For its gateways, or its part of shared ones.", type: number}
                    profiling: {description: For the pods that profiled it., type: number}
                    callsUntil: {description: The first second whose calls have not been counted., type: integer}
              idle:
                description: The room that no service requested.
                type: array
                items:
                  type: object
                  required: [pool]
                  properties:
                    pool: {description: The CapacityPool., type: string}
                    nodes: {description: For that room., type: number}
