---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: hazelcastendpoints.hazelcast.com
spec:
  group: hazelcast.com
  names:
    kind: HazelcastEndpoint
    listKind: HazelcastEndpointList
    plural: hazelcastendpoints
    shortNames:
    - hzep
    singular: hazelcastendpoint
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.address
      name: Address
      type: string
    - jsonPath: .spec.hazelcastResourceName
      name: Hazelcast-Resource
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          HazelcastEndpoint shows an address at which a cluster is reached from outside
          Kubernetes. Lockstep makes these; they are for reading.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: HazelcastEndpointSpec says which port of which cluster is
              meant.
            properties:
              hazelcastResourceName:
                minLength: 1
                type: string
              port:
                description: Port is the one to connect to.
                format: int32
                type: integer
              type:
                description: EndpointType says what an endpoint is for.
                enum:
                - Discovery
                - Member
                - WAN
                type: string
            required:
            - hazelcastResourceName
            - port
            - type
            type: object
          status:
            description: HazelcastEndpointStatus holds the address.
            properties:
              address:
                description: Address is host:port. It is empty until there is a load
                  balancer or a node.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
