---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: wansyncs.hazelcast.com
spec:
  group: hazelcast.com
  names:
    kind: WanSync
    listKind: WanSyncList
    plural: wansyncs
    shortNames:
    - ws
    singular: wansync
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
        description: WanSync sends the whole of a WanReplication's maps to its target,
          once. It needs Enterprise.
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
            description: WanSyncSpec names what to send.
            properties:
              wanReplicationResourceName:
                description: WanReplicationResourceName names the WanReplication,
                  in this namespace.
                minLength: 1
                type: string
            required:
            - wanReplicationResourceName
            type: object
            x-kubernetes-validations:
            - fieldPath: .wanReplicationResourceName
              message: wanReplicationResourceName is immutable
              rule: 'has(self.wanReplicationResourceName) ? has(oldSelf.wanReplicationResourceName)
                && self.wanReplicationResourceName == oldSelf.wanReplicationResourceName
                : !has(oldSelf.wanReplicationResourceName)'
          status:
            default:
              observedGeneration: -1
            description: WanSyncStatus holds all that is needed to go on after a restart.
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
                description: Phase is Completed while Ready is true, and Failed while
                  Stalled is.
                enum:
                - NotStarted
                - Pending
                - Completed
                - Failed
                type: string
              wanSyncMapsStatus:
                additionalProperties:
                  description: MapSync is the sync of one map.
                  properties:
                    lastProgressTime:
                      description: LastProgressTime is that of the request, and then
                        of the latest news.
                      format: date-time
                      type: string
                    members:
                      description: Members are those that the cluster had at the request.
                      items:
                        description: MemberSync is one member's share of a sync.
                        properties:
                          after:
                            description: |-
                              After is the member's clock, in milliseconds, at its last event before the
                              request. It tells this sync from earlier ones if the answer is lost.
                            format: int64
                            type: integer
                          finished:
                            type: boolean
                          partitionsSynced:
                            format: int32
                            type: integer
                          partitionsToSync:
                            format: int32
                            type: integer
                          podName:
                            type: string
                          recordsSynced:
                            format: int64
                            type: integer
                          uid:
                            description: UID is the member's UUID.
                            type: string
                        required:
                        - podName
                        - uid
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    message:
                      type: string
                    phase:
                      description: Phase is Pending from just before the request is
                        sent.
                      enum:
                      - NotStarted
                      - Pending
                      - Completed
                      - Failed
                      type: string
                    publisherId:
                      type: string
                    resourceName:
                      description: ResourceName is the Map's.
                      type: string
                    syncId:
                      description: SyncID is the UUID that the cluster gave the sync.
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
