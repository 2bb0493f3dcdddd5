# controllers/service/history_object.cc reads and writes the spec.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: traffichistories.spillway.dev
spec:
  group: spillway.dev
  scope: Namespaced
  names:
    kind: TrafficHistory
    plural: traffichistories
    singular: traffichistory
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: From, type: string, jsonPath: .spec.from}
    - {name: Until, type: string, jsonPath: .spec.until}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    schema:
      openAPIV3Schema:
        description: >-
          The last fifteen days of the InferenceService of the same name. The operator and `spillway history import`
          write it, and it is deleted with the service.
        type: object
        required: [spec]
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            description: Traffic by the minute, and misses and cost by the hour.
            type: object
            required: [version]
            properties:
              version: {description: "Of this format, which is 1.", type: integer}
              from: {description: The start of the first minute., type: string, format: date-time}
              until: {description: The end of the last minute., type: string, format: date-time}
              minutes: {description: "Four bytes for each minute, in base64.", type: string, maxLength: 115200}
              observedUntil: {description: The end of what `hours` has counted., type: string, format: date-time}
              hours:
                description: Each hour in which the gateways were heard from.
                type: array
                maxItems: 360
                items:
                  type: object
                  required: [from]
                  properties:
                    from: {description: Its start., type: string, format: date-time}
                    requests: {description: Those that were answered or refused., type: number}
                    missed: {description: "Those that were late, failed or refused.", type: number}
                    late: {description: The missed ones that no model server failed or rejected., type: number}
                    nodeCost: {description: Dollars for the service's part of its nodes., type: number}
                    callsCost: {description: Dollars for calls to endpoints and for transfer., type: number}
