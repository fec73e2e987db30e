---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: mirrors.kafkamanagement.instaclustr.com
spec:
  group: kafkamanagement.instaclustr.com
  names:
    kind: Mirror
    listKind: MirrorList
    plural: mirrors
    singular: mirror
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.status
      name: State
      type: string
    - jsonPath: .status.id
      name: ID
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
        description: Mirror copies topics from a Kafka cluster to that of a Kafka
          Connect cluster.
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
            description: MirrorSpec describes the mirror. Only its targetLatency can
              change.
            properties:
              kafkaConnectClusterId:
                description: KafkaConnectClusterID is the cluster that runs the mirror.
                format: uuid
                maxLength: 36
                type: string
                x-kubernetes-validations:
                - message: kafkaConnectClusterId is immutable
                  rule: self == oldSelf
              maxTasks:
                description: MaxTasks limits the Kafka Connect tasks.
                format: int32
                minimum: 1
                type: integer
                x-kubernetes-validations:
                - message: maxTasks is immutable
                  rule: self == oldSelf
              renameMirroredTopics:
                default: false
                description: RenameMirroredTopics names the copies <alias>.<topic>.
                type: boolean
                x-kubernetes-validations:
                - message: renameMirroredTopics is immutable
                  rule: self == oldSelf
              sourceCluster:
                description: SourceCluster has one element.
                items:
                  description: SourceCluster is where the topics come from.
                  properties:
                    alias:
                      maxLength: 253
                      minLength: 1
                      type: string
                    externalCluster:
                      items:
                        description: ExternalCluster is any other Kafka cluster.
                        properties:
                          sourceConnectionProperties:
                            description: SourceConnectionProperties are those of a
                              Kafka client.
                            minLength: 1
                            type: string
                          sourceConnectionPropertiesSecretRef:
                            description: |-
                              SourceConnectionPropertiesSecretRef takes them from a Secret in this
                              namespace. It is read until the object has its mirror, and not after that.
                            properties:
                              key:
                                default: properties
                                type: string
                              name:
                                minLength: 1
                                type: string
                            required:
                            - name
                            type: object
                        type: object
                        x-kubernetes-validations:
                        - message: give exactly one of sourceConnectionProperties
                            and sourceConnectionPropertiesSecretRef
                          rule: has(self.sourceConnectionProperties) != has(self.sourceConnectionPropertiesSecretRef)
                      maxItems: 1
                      type: array
                    managedCluster:
                      items:
                        description: ManagedCluster is a Kafka cluster that Instaclustr
                          runs.
                        properties:
                          sourceKafkaClusterId:
                            format: uuid
                            type: string
                          usePrivateIps:
                            default: false
                            type: boolean
                        required:
                        - sourceKafkaClusterId
                        type: object
                      maxItems: 1
                      type: array
                  required:
                  - alias
                  type: object
                  x-kubernetes-validations:
                  - message: give exactly one of managedCluster and externalCluster
                    rule: (has(self.managedCluster) && size(self.managedCluster) ==
                      1) != (has(self.externalCluster) && size(self.externalCluster)
                      == 1)
                maxItems: 1
                minItems: 1
                type: array
              targetLatency:
                description: TargetLatency is how many milliseconds of lag still count
                  as in sync.
                format: int32
                minimum: 1000
                type: integer
              topicsRegex:
                description: TopicsRegex selects the topics.
                maxLength: 16384
                minLength: 1
                type: string
                x-kubernetes-validations:
                - message: topicsRegex is immutable
                  rule: self == oldSelf
            required:
            - kafkaConnectClusterId
            - maxTasks
            - sourceCluster
            - targetLatency
            - topicsRegex
            type: object
            x-kubernetes-validations:
            - fieldPath: .sourceCluster
              message: sourceCluster is immutable
              rule: self.sourceCluster == oldSelf.sourceCluster
          status:
            default:
              observedGeneration: -1
            description: MirrorStatus is what was last seen of the mirror.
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
                description: AccountID is the Instaclustr account that holds the mirror.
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
              connectorName:
                type: string
              connectors:
                description: Connectors are shown without their configuration, which
                  can hold passwords.
                items:
                  description: Connector is one of the Kafka Connect connectors behind
                    a mirror.
                  properties:
                    name:
                      type: string
                    status:
                      type: string
                  required:
                  - name
                  - status
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              deletionRequested:
                description: |-
                  DeletionRequested is set from just before the request to delete is sent. No other
                  object takes the resource over after that.
                type: boolean
              id:
                description: ID is Instaclustr's id for the mirror.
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
              mirroredTopics:
                items:
                  description: MirroredTopic is how the copying of one topic goes.
                  properties:
                    averageLatency:
                      anyOf:
                      - type: integer
                      - type: string
                      description: AverageLatency is in milliseconds.
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    averageRate:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    name:
                      type: string
                  required:
                  - averageLatency
                  - averageRate
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation that the conditions
                  describe.
                format: int64
                type: integer
              propertiesHash:
                description: |-
                  PropertiesHash is a salted hash of the connection properties that the Secret had
                  when this object got its mirror. It tells a renamed Mirror from one with a new password.
                type: string
              status:
                description: State is as Instaclustr reports it.
                type: string
              targetLatency:
                description: TargetLatency is the value in force.
                format: int32
                type: integer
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
