---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: wanreplications.hazelcast.com
spec:
  group: hazelcast.com
  names:
    kind: WanReplication
    listKind: WanReplicationList
    plural: wanreplications
    shortNames:
    - wr
    singular: wanreplication
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.status
      name: Status
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: WanReplication sends the changes of maps to another cluster.
          It needs Enterprise.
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
            description: WanReplicationSpec describes the publisher that each map
              gets.
            properties:
              acknowledgement:
                default:
                  timeout: 60000
                description: WanAcknowledgement says when a change counts as delivered.
                properties:
                  timeout:
                    default: 60000
                    description: Timeout is in milliseconds.
                    format: int32
                    minimum: 0
                    type: integer
                  type:
                    default: ACK_ON_OPERATION_COMPLETE
                    enum:
                    - ACK_ON_OPERATION_COMPLETE
                    - ACK_ON_RECEIPT
                    type: string
                type: object
              batch:
                default:
                  size: 500
                description: WanBatch says when changes are sent.
                properties:
                  maximumDelay:
                    default: 1000
                    description: MaximumDelay is in milliseconds.
                    format: int32
                    minimum: 0
                    type: integer
                  size:
                    default: 500
                    format: int32
                    minimum: 1
                    type: integer
                type: object
              endpoints:
                description: |-
                  Endpoints are the other cluster's, as host:port and separated by commas.
                  The port defaults to 5710.
                pattern: '[^,\s]'
                type: string
              queue:
                default:
                  capacity: 10000
                description: WanQueue holds the changes that are yet to be sent.
                properties:
                  capacity:
                    default: 10000
                    format: int32
                    minimum: 1
                    type: integer
                  fullBehavior:
                    default: DISCARD_AFTER_MUTATION
                    enum:
                    - DISCARD_AFTER_MUTATION
                    - THROW_EXCEPTION
                    - THROW_EXCEPTION_ONLY_IF_REPLICATION_ACTIVE
                    type: string
                type: object
              resources:
                description: Resources name the maps, in this namespace.
                items:
                  description: WanResource names a Map or, for all of its Maps, a
                    Hazelcast.
                  properties:
                    kind:
                      default: Map
                      enum:
                      - Map
                      - Hazelcast
                      type: string
                    name:
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                minItems: 1
                type: array
              syncConsistencyCheckStrategy:
                description: |-
                  SyncConsistencyCheckStrategy MERKLE_TREES makes a sync send only what
                  differs. Each Map then needs a merkleTree.
                enum:
                - ""
                - NONE
                - MERKLE_TREES
                type: string
              targetClusterName:
                description: TargetClusterName is the clusterName of the other cluster.
                minLength: 1
                type: string
            required:
            - endpoints
            - resources
            - targetClusterName
            type: object
            x-kubernetes-validations:
            - fieldPath: .targetClusterName
              message: targetClusterName is immutable
              rule: 'has(self.targetClusterName) ? has(oldSelf.targetClusterName)
                && self.targetClusterName == oldSelf.targetClusterName : !has(oldSelf.targetClusterName)'
            - fieldPath: .endpoints
              message: endpoints is immutable
              rule: 'has(self.endpoints) ? has(oldSelf.endpoints) && self.endpoints
                == oldSelf.endpoints : !has(oldSelf.endpoints)'
            - fieldPath: .queue
              message: queue is immutable
              rule: 'has(self.queue) ? has(oldSelf.queue) && self.queue == oldSelf.queue
                : !has(oldSelf.queue)'
            - fieldPath: .batch
              message: batch is immutable
              rule: 'has(self.batch) ? has(oldSelf.batch) && self.batch == oldSelf.batch
                : !has(oldSelf.batch)'
            - fieldPath: .acknowledgement
              message: acknowledgement is immutable
              rule: 'has(self.acknowledgement) ? has(oldSelf.acknowledgement) && self.acknowledgement
                == oldSelf.acknowledgement : !has(oldSelf.acknowledgement)'
            - fieldPath: .syncConsistencyCheckStrategy
              message: syncConsistencyCheckStrategy is immutable
              rule: 'has(self.syncConsistencyCheckStrategy) ? has(oldSelf.syncConsistencyCheckStrategy)
                && self.syncConsistencyCheckStrategy == oldSelf.syncConsistencyCheckStrategy
                : !has(oldSelf.syncConsistencyCheckStrategy)'
          status:
            default:
              observedGeneration: -1
            description: WanReplicationStatus tells which maps have their publisher.
            properties:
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
              message:
                description: Message is that of the Ready condition.
                type: string
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation that the conditions
                  describe.
                format: int64
                type: integer
              status:
                description: State is Success while Ready is true, and Failed while
                  Stalled is.
                enum:
                - Pending
                - Persisting
                - Success
                - Failed
                - Terminating
                type: string
              wanReplicationMapsStatus:
                additionalProperties:
                  description: PublisherStatus is the state of one map's publisher.
                  properties:
                    lastDropTime:
                      description: LastDropTime is when a member last dropped a change,
                        because its queue was full.
                      format: date-time
                      type: string
                    lastRepairTime:
                      description: LastRepairTime is the start of the latest sync
                        that made up for dropped changes.
                      format: date-time
                      type: string
                    message:
                      type: string
                    publisherId:
                      description: PublisherID is set from just before the publisher
                        is added.
                      type: string
                    reached:
                      description: Reached is true once the target has accepted a
                        connection.
                      type: boolean
                    resourceName:
                      description: ResourceName is the Map's.
                      type: string
                    status:
                      description: State is how far a piece of configuration has got.
                      enum:
                      - Pending
                      - Persisting
                      - Success
                      - Failed
                      - Terminating
                      type: string
                  type: object
                description: Maps has each map under <Hazelcast>__<map name>.
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
