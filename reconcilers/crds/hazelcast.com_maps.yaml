---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: maps.hazelcast.com
spec:
  group: hazelcast.com
  names:
    kind: Map
    listKind: MapList
    plural: maps
    singular: map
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
        description: Map configures a distributed map.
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
            description: MapSpec describes a Map.
            properties:
              asyncBackupCount:
                default: 0
                description: AsyncBackupCount counts the copies that it does not wait
                  for.
                format: int32
                maximum: 6
                minimum: 0
                type: integer
              attributes:
                description: Attributes change only when the members restart.
                items:
                  description: Attribute is a computed attribute for queries.
                  properties:
                    extractorClassName:
                      pattern: ^\S+$
                      type: string
                    name:
                      maxLength: 253
                      pattern: ^[a-zA-Z0-9][a-zA-Z0-9_]*$
                      type: string
                      x-kubernetes-validations:
                      - message: an attribute may not be named this
                        rule: self != 'this'
                  required:
                  - extractorClassName
                  - name
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              backupCount:
                default: 1
                description: BackupCount counts the copies that a write waits for.
                format: int32
                maximum: 6
                minimum: 0
                type: integer
              entryListeners:
                description: EntryListeners change only when the members restart.
                items:
                  description: EntryListener is a class that hears of changes to entries.
                  properties:
                    className:
                      pattern: ^\S+$
                      type: string
                    includeValues:
                      default: true
                      type: boolean
                    local:
                      description: Local limits it to the entries of its own member.
                      type: boolean
                  required:
                  - className
                  type: object
                type: array
              eventJournal:
                description: EventJournal keeps the latest changes for streaming.
                properties:
                  capacity:
                    default: 10000
                    format: int32
                    minimum: 1
                    type: integer
                  timeToLiveSeconds:
                    default: 0
                    description: TimeToLiveSeconds is how long an event is kept; 0
                      is for ever.
                    format: int32
                    minimum: 0
                    type: integer
                type: object
              eviction:
                default:
                  evictionPolicy: NONE
                  maxSizePolicy: PER_NODE
                description: Eviction limits the size of a map.
                properties:
                  evictionPolicy:
                    default: NONE
                    description: EvictionPolicy chooses the entries to drop.
                    enum:
                    - NONE
                    - LRU
                    - LFU
                    - RANDOM
                    type: string
                  maxSize:
                    description: MaxSize is the limit; 0 is none.
                    format: int32
                    minimum: 0
                    type: integer
                  maxSizePolicy:
                    default: PER_NODE
                    description: MaxSizePolicy says what a maximum size measures.
                    enum:
                    - PER_NODE
                    - PER_PARTITION
                    - USED_HEAP_SIZE
                    - USED_HEAP_PERCENTAGE
                    - FREE_HEAP_SIZE
                    - FREE_HEAP_PERCENTAGE
                    - USED_NATIVE_MEMORY_SIZE
                    - USED_NATIVE_MEMORY_PERCENTAGE
                    - FREE_NATIVE_MEMORY_SIZE
                    - FREE_NATIVE_MEMORY_PERCENTAGE
                    - ENTRY_COUNT
                    type: string
                type: object
              hazelcastResourceName:
                description: HazelcastResourceName names the Hazelcast, in this namespace.
                maxLength: 253
                minLength: 1
                type: string
              inMemoryFormat:
                default: BINARY
                description: InMemoryFormat is how values are held. NATIVE needs Enterprise.
                enum:
                - BINARY
                - OBJECT
                - NATIVE
                type: string
              indexes:
                items:
                  description: Index speeds up the queries on some attributes.
                  properties:
                    attributes:
                      items:
                        maxLength: 253
                        pattern: '[^.\s]\s*$'
                        type: string
                      maxItems: 255
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: set
                    bitMapIndexOptions:
                      description: BitmapIndexOptions say how an entry is identified
                        in a bitmap index.
                      properties:
                        uniqueKey:
                          maxLength: 253
                          pattern: ^\S+$
                          type: string
                        uniqueKeyTransition:
                          enum:
                          - OBJECT
                          - LONG
                          - RAW
                          type: string
                      required:
                      - uniqueKey
                      - uniqueKeyTransition
                      type: object
                    name:
                      maxLength: 253
                      type: string
                    type:
                      enum:
                      - SORTED
                      - HASH
                      - BITMAP
                      type: string
                  required:
                  - attributes
                  - type
                  type: object
                  x-kubernetes-validations:
                  - fieldPath: .attributes
                    message: a BITMAP index takes one attribute
                    rule: self.type != 'BITMAP' || size(self.attributes) == 1
                maxItems: 64
                type: array
              mapStore:
                description: MapStore changes only when the members restart.
                properties:
                  className:
                    pattern: ^\S+$
                    type: string
                  initialMode:
                    default: LAZY
                    enum:
                    - LAZY
                    - EAGER
                    type: string
                  propertiesSecretName:
                    description: PropertiesSecretName names a Secret whose entries
                      the class is given.
                    type: string
                  writeBatchSize:
                    default: 1
                    format: int32
                    minimum: 1
                    type: integer
                  writeCoalescing:
                    default: true
                    type: boolean
                  writeDelaySeconds:
                    description: WriteDelaySeconds above 0 writes behind instead of
                      through.
                    format: int32
                    minimum: 0
                    type: integer
                required:
                - className
                type: object
              maxIdleSeconds:
                default: 0
                description: MaxIdleSeconds is how long an entry lasts unused; 0 is
                  for ever.
                format: int32
                minimum: 0
                type: integer
              merkleTree:
                description: MerkleTree changes only when the members restart. It
                  needs Enterprise.
                properties:
                  depth:
                    default: 10
                    format: int32
                    maximum: 27
                    minimum: 2
                    type: integer
                type: object
              name:
                description: Name is what clients ask for. It defaults to the object's
                  name.
                maxLength: 1024
                type: string
              nearCache:
                description: NearCache keeps a member's recent reads beside it.
                properties:
                  cacheLocalEntries:
                    default: true
                    type: boolean
                  eviction:
                    default:
                      evictionPolicy: NONE
                      maxSizePolicy: ENTRY_COUNT
                    description: NearCacheEviction limits the size of a near cache.
                    properties:
                      evictionPolicy:
                        default: NONE
                        description: EvictionPolicy chooses the entries to drop.
                        enum:
                        - NONE
                        - LRU
                        - LFU
                        - RANDOM
                        type: string
                      maxSizePolicy:
                        default: ENTRY_COUNT
                        description: MaxSizePolicy says what a maximum size measures.
                        enum:
                        - PER_NODE
                        - PER_PARTITION
                        - USED_HEAP_SIZE
                        - USED_HEAP_PERCENTAGE
                        - FREE_HEAP_SIZE
                        - FREE_HEAP_PERCENTAGE
                        - USED_NATIVE_MEMORY_SIZE
                        - USED_NATIVE_MEMORY_PERCENTAGE
                        - FREE_NATIVE_MEMORY_SIZE
                        - FREE_NATIVE_MEMORY_PERCENTAGE
                        - ENTRY_COUNT
                        type: string
                      size:
                        default: 0
                        format: int32
                        minimum: 0
                        type: integer
                    type: object
                  inMemoryFormat:
                    default: BINARY
                    description: InMemoryFormat is how values are held. NATIVE needs
                      Enterprise.
                    enum:
                    - BINARY
                    - OBJECT
                    - NATIVE
                    type: string
                  invalidateOnChange:
                    default: true
                    type: boolean
                  maxIdleSeconds:
                    default: 0
                    format: int32
                    minimum: 0
                    type: integer
                  name:
                    default: default
                    type: string
                  timeToLiveSeconds:
                    default: 0
                    format: int32
                    minimum: 0
                    type: integer
                type: object
              persistenceEnabled:
                default: false
                description: PersistenceEnabled keeps the data on disk. The cluster
                  needs persistence.
                type: boolean
              tieredStore:
                description: TieredStore spills a map onto one of the cluster's localDevices.
                  It needs Enterprise.
                properties:
                  diskDeviceName:
                    maxLength: 63
                    pattern: ^\S+$
                    type: string
                  memoryCapacity:
                    anyOf:
                    - type: integer
                    - type: string
                    default: 256M
                    description: MemoryCapacity is the part that stays in memory.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                required:
                - diskDeviceName
                type: object
              timeToLiveSeconds:
                default: 0
                description: TimeToLiveSeconds is how long an entry lasts after a
                  write; 0 is for ever.
                format: int32
                minimum: 0
                type: integer
              userCodeNamespace:
                description: UserCodeNamespace is where classes are looked up. It
                  needs Enterprise.
                maxLength: 253
                type: string
            required:
            - hazelcastResourceName
            type: object
            x-kubernetes-validations:
            - fieldPath: .inMemoryFormat
              message: inMemoryFormat is immutable
              rule: 'has(self.inMemoryFormat) ? has(oldSelf.inMemoryFormat) && self.inMemoryFormat
                == oldSelf.inMemoryFormat : !has(oldSelf.inMemoryFormat)'
            - fieldPath: .indexes
              message: indexes is immutable
              rule: 'has(self.indexes) ? has(oldSelf.indexes) && self.indexes == oldSelf.indexes
                : !has(oldSelf.indexes)'
            - fieldPath: .nearCache
              message: nearCache is immutable
              rule: 'has(self.nearCache) ? has(oldSelf.nearCache) && self.nearCache
                == oldSelf.nearCache : !has(oldSelf.nearCache)'
            - fieldPath: .eventJournal
              message: eventJournal is immutable
              rule: 'has(self.eventJournal) ? has(oldSelf.eventJournal) && self.eventJournal
                == oldSelf.eventJournal : !has(oldSelf.eventJournal)'
            - fieldPath: .persistenceEnabled
              message: persistenceEnabled is immutable
              rule: 'has(self.persistenceEnabled) ? has(oldSelf.persistenceEnabled)
                && self.persistenceEnabled == oldSelf.persistenceEnabled : !has(oldSelf.persistenceEnabled)'
            - fieldPath: .tieredStore
              message: tieredStore is immutable
              rule: 'has(self.tieredStore) ? has(oldSelf.tieredStore) && self.tieredStore
                == oldSelf.tieredStore : !has(oldSelf.tieredStore)'
            - fieldPath: .tieredStore
              message: persistenceEnabled and tieredStore exclude each other
              rule: '!(self.persistenceEnabled && has(self.tieredStore))'
            - fieldPath: .tieredStore
              message: tieredStore needs inMemoryFormat NATIVE
              rule: '!has(self.tieredStore) || self.inMemoryFormat == ''NATIVE'''
            - fieldPath: .eviction
              message: eviction.maxSizePolicy must be PER_NODE, PER_PARTITION, or
                about the memory that inMemoryFormat uses
              rule: 'self.eviction.maxSizePolicy != ''ENTRY_COUNT'' && !self.eviction.maxSizePolicy.contains(self.inMemoryFormat
                == ''NATIVE'' ? ''HEAP'' : ''NATIVE'')'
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
