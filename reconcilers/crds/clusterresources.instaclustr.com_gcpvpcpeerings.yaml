---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: gcpvpcpeerings.clusterresources.instaclustr.com
spec:
  group: clusterresources.instaclustr.com
  names:
    kind: GCPVPCPeering
    listKind: GCPVPCPeeringList
    plural: gcpvpcpeerings
    singular: gcpvpcpeering
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.statusCode
      name: State
      type: string
    - jsonPath: .status.id
      name: ID
      priority: 1
      type: string
    - jsonPath: .status.dataCentreProjectId
      name: Instaclustr project
      priority: 1
      type: string
    - jsonPath: .status.dataCentreVpcNetworkName
      name: Instaclustr network
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: GCPVPCPeering connects an Instaclustr data centre to a VPC network
          in Google Cloud.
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
            description: |-
              GCPVPCPeeringSpec describes the peering. Instaclustr cannot change one, so
              every field is immutable.
            properties:
              cdcId:
                description: CDCID is the UUID of the data centre.
                format: uuid
                maxLength: 36
                type: string
                x-kubernetes-validations:
                - message: cdcId is immutable
                  rule: self == oldSelf
              clusterRef:
                description: ClusterRef names the cluster that has the data centre.
                properties:
                  cdcName:
                    description: CDCName is the name of the data centre. It defaults
                      to the first one.
                    maxLength: 253
                    type: string
                  clusterKind:
                    description: ClusterKind is the kind of the cluster.
                    enum:
                    - Cadence
                    - Cassandra
                    - Kafka
                    - KafkaConnect
                    - OpenSearch
                    - PostgreSQL
                    - Redis
                    - Zookeeper
                    type: string
                  name:
                    description: |-
                      Name is that of an object in clusters.instaclustr.com/v1beta1 or, if there
                      is none, that of the cluster at Instaclustr.
                    maxLength: 253
                    pattern: ^[a-zA-Z0-9][-._a-zA-Z0-9]*$
                    type: string
                  namespace:
                    description: Namespace is where to look for the object. It defaults
                      to that of the peering.
                    maxLength: 63
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$
                    type: string
                required:
                - clusterKind
                - name
                type: object
                x-kubernetes-validations:
                - message: clusterRef is immutable
                  rule: self == oldSelf
              peerProjectId:
                description: PeerProjectID is the Google Cloud project that owns your
                  network.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: peerProjectId is immutable
                  rule: self == oldSelf
              peerSubnets:
                description: PeerSubnets are the CIDRs of your network, in any order.
                items:
                  format: cidr
                  maxLength: 43
                  type: string
                maxItems: 128
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: peerSubnets is immutable
                  rule: sets.equivalent(self, oldSelf)
              peerVpcNetworkName:
                description: PeerVPCNetworkName is the name of your network.
                maxLength: 253
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: peerVpcNetworkName is immutable
                  rule: self == oldSelf
            required:
            - peerProjectId
            - peerSubnets
            - peerVpcNetworkName
            type: object
            x-kubernetes-validations:
            - message: give exactly one of cdcId and clusterRef
              rule: has(self.cdcId) != has(self.clusterRef)
            - message: 'cdcId and clusterRef are immutable: one cannot replace the
                other'
              rule: has(self.cdcId) == has(oldSelf.cdcId)
          status:
            default:
              observedGeneration: -1
            description: GCPVPCPeeringStatus is what was last seen of the peering.
            properties:
              abandonedIds:
                description: |-
                  AbandonedIDs are the object's earlier resources, which went missing. It stalls if
                  one of them shows up.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              accountId:
                description: AccountID is the Instaclustr account that holds the peering.
                type: string
              cdcId:
                description: CDCID is the data centre that the spec resolved to.
                type: string
              conditions:
                description: Conditions are Ready, Reconciling and Stalled, as kstatus
                  reads them.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              dataCentreProjectId:
                description: DataCentreProjectID is the Google Cloud project on Instaclustr's
                  side.
                type: string
              dataCentreVpcNetworkName:
                description: DataCentreVPCNetworkName is the network on Instaclustr's
                  side.
                type: string
              deletionRequested:
                description: |-
                  DeletionRequested is set from just before the request to delete is sent. No other
                  object takes the resource over after that.
                type: boolean
              failureReason:
                description: FailureReason is Instaclustr's explanation of a failed
                  peering.
                type: string
              id:
                description: ID is Instaclustr's id for the peering.
                type: string
              intent:
                description: |-
                  Intent is present from just before a request to create is sent until
                  its result has been seen.
                properties:
                  deadline:
                    description: Deadline is when the request's result should have
                      shown.
                    format: date-time
                    type: string
                  fingerprint:
                    description: Fingerprint is equal for requests whose results cannot
                      be told apart.
                    type: string
                  overdue:
                    description: Overdue is set once a search after the deadline has
                      found nothing.
                    type: boolean
                  preexisting:
                    description: |-
                      Preexisting has the ids of the resources that matched the request before
                      it was sent.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  settings:
                    description: Settings is a hash of the requested values of the
                      fields that can change later.
                    type: string
                required:
                - deadline
                - fingerprint
                type: object
              lastHandledReconcileAt:
                description: |-
                  LastHandledReconcileAt is the last value of the annotation
                  reconcile.fluxcd.io/requestedAt that was acted on.
                type: string
              matchedGeneration:
                description: |-
                  MatchedGeneration is the last generation that a resource which can change
                  was seen to match. If it differs from that one again, somebody changed it.
                format: int64
                type: integer
              name:
                description: Name is Instaclustr's name for the peering.
                type: string
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation that the conditions
                  describe.
                format: int64
                type: integer
              statusCode:
                description: StatusCode is the peering's state, as Instaclustr reports
                  it.
                type: string
              unanswered:
                description: |-
                  Unanswered is the first request whose answer was lost. The object stalls if
                  what may be its result shows up beside the object's own resource.
                properties:
                  deadline:
                    description: Deadline is when the request's result should have
                      shown.
                    format: date-time
                    type: string
                  fingerprint:
                    description: Fingerprint is equal for requests whose results cannot
                      be told apart.
                    type: string
                  overdue:
                    description: Overdue is set once a search after the deadline has
                      found nothing.
                    type: boolean
                  preexisting:
                    description: |-
                      Preexisting has the ids of the resources that matched the request before
                      it was sent.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  settings:
                    description: Settings is a hash of the requested values of the
                      fields that can change later.
                    type: string
                required:
                - deadline
                - fingerprint
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
