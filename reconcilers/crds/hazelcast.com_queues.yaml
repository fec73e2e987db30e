---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: queues.hazelcast.com
spec:
  group: hazelcast.com
  names:
    kind: Queue
    listKind: QueueList
    plural: queues
    shortNames:
    - q
    singular: queue
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.state
      name: Status
      type: string
    - jsonPath: .spec.hazelcastResourceName
      name: Hazelcast-Resource
      priority: 1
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
        description: Queue configures a blocking queue.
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
            description: QueueSpec describes a Queue.
            properties:
              asyncBackupCount:
                default: 0
                description: AsyncBackupCount counts the copies that it does not wait
                  for.
                format: int32
                maximum: 6
                minimum: 0
                type: integer
              backupCount:
                default: 1
                description: BackupCount counts the copies that a write waits for.
                format: int32
                maximum: 6
                minimum: 0
                type: integer
              emptyQueueTTLSeconds:
                default: -1
                description: EmptyQueueTTLSeconds is how long an empty queue lasts;
                  -1 is for ever.
                format: int32
                minimum: -1
                type: integer
              hazelcastResourceName:
                description: HazelcastResourceName names the Hazelcast, in this namespace.
                maxLength: 253
                minLength: 1
                type: string
              maxSize:
                default: 0
                description: MaxSize limits the items; 0 doesn't.
                format: int32
                minimum: 0
                type: integer
              name:
                description: Name is what clients ask for. It defaults to the object's
                  name.
                maxLength: 1024
                type: string
              priorityComparatorClassName:
                description: PriorityComparatorClassName makes it a priority queue.
                type: string
              userCodeNamespace:
                description: UserCodeNamespace is where classes are looked up. It
                  needs Enterprise.
                maxLength: 253
                type: string
            required:
            - hazelcastResourceName
            type: object
            x-kubernetes-validations:
            - fieldPath: .maxSize
              message: maxSize is immutable
              rule: 'has(self.maxSize) ? has(oldSelf.maxSize) && self.maxSize == oldSelf.maxSize
                : !has(oldSelf.maxSize)'
            - fieldPath: .emptyQueueTTLSeconds
              message: emptyQueueTTLSeconds is immutable
              rule: 'has(self.emptyQueueTTLSeconds) ? has(oldSelf.emptyQueueTTLSeconds)
                && self.emptyQueueTTLSeconds == oldSelf.emptyQueueTTLSeconds : !has(oldSelf.emptyQueueTTLSeconds)'
            - fieldPath: .priorityComparatorClassName
              message: priorityComparatorClassName is immutable
              rule: 'has(self.priorityComparatorClassName) ? has(oldSelf.priorityComparatorClassName)
                && self.priorityComparatorClassName == oldSelf.priorityComparatorClassName
                : !has(oldSelf.priorityComparatorClassName)'
            - fieldPath: .backupCount
              message: backupCount and asyncBackupCount may not exceed 6 together
              rule: self.backupCount + self.asyncBackupCount <= 6
            - fieldPath: .backupCount
              message: backupCount is immutable
              rule: 'has(self.backupCount) ? has(oldSelf.backupCount) && self.backupCount
                == oldSelf.backupCount : !has(oldSelf.backupCount)'
            - fieldPath: .asyncBackupCount
              message: asyncBackupCount is immutable
              rule: 'has(self.asyncBackupCount) ? has(oldSelf.asyncBackupCount) &&
                self.asyncBackupCount == oldSelf.asyncBackupCount : !has(oldSelf.asyncBackupCount)'
            - fieldPath: .hazelcastResourceName
              message: hazelcastResourceName is immutable
              rule: 'has(self.hazelcastResourceName) ? has(oldSelf.hazelcastResourceName)
                && self.hazelcastResourceName == oldSelf.hazelcastResourceName : !has(oldSelf.hazelcastResourceName)'
            - fieldPath: .name
              message: name is immutable
              rule: 'has(self.name) ? has(oldSelf.name) && self.name == oldSelf.name
                : !has(oldSelf.name)'
            - fieldPath: .userCodeNamespace
              message: userCodeNamespace is immutable
              rule: 'has(self.userCodeNamespace) ? has(oldSelf.userCodeNamespace)
                && self.userCodeNamespace == oldSelf.userCodeNamespace : !has(oldSelf.userCodeNamespace)'
          status:
            default:
              observedGeneration: -1
            description: StructureStatus is the status of every data structure.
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
              memberStatuses:
                additionalProperties:
                  description: State is how far a piece of configuration has got.
                  enum:
                  - Pending
                  - Persisting
                  - Success
                  - Failed
                  - Terminating
                  type: string
                description: MemberStatuses has the state on each member, by its UUID.
                type: object
              message:
                description: Message is that of the Ready condition.
                type: string
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation that the conditions
                  describe.
                format: int64
                type: integer
              state:
                description: State is Success while Ready is true, and Failed while
                  Stalled is.
                enum:
                - Pending
                - Persisting
                - Success
                - Failed
                - Terminating
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
