---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: cronhotbackups.hazelcast.com
spec:
  group: hazelcast.com
  names:
    kind: CronHotBackup
    listKind: CronHotBackupList
    plural: cronhotbackups
    shortNames:
    - chb
    singular: cronhotbackup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.schedule
      name: Schedule
      type: string
    - jsonPath: .spec.suspend
      name: Suspended
      type: boolean
    - jsonPath: .spec.hotBackupTemplate.spec.hazelcastResourceName
      name: Hazelcast-Resource
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: CronHotBackup makes HotBackups on a schedule. It needs Enterprise.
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
            description: CronHotBackupSpec says when to back up, and what.
            properties:
              failedHotBackupsHistoryLimit:
                default: 3
                description: FailedHotBackupsHistoryLimit is how many such objects
                  are kept.
                format: int32
                minimum: 0
                type: integer
              hotBackupTemplate:
                description: HotBackupTemplate is what each HotBackup is made from.
                properties:
                  metadata:
                    description: TemplateMetadata is the part of a template's metadata
                      that is passed on.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  spec:
                    description: HotBackupSpec names what to back up.
                    properties:
                      bucketURI:
                        description: 'BucketURI is not supported: it needs the Platform
                          Operator''s agent.'
                        type: string
                      hazelcastResourceName:
                        description: HazelcastResourceName names the Hazelcast, in
                          this namespace.
                        maxLength: 253
                        minLength: 1
                        type: string
                      secret:
                        description: Secret is the former name of SecretName.
                        type: string
                      secretName:
                        description: SecretName is for BucketURI, and has no effect
                          without it.
                        type: string
                    required:
                    - hazelcastResourceName
                    type: object
                required:
                - spec
                type: object
              schedule:
                description: |-
                  Schedule has the five fields of a crontab, or six with seconds first, or is a
                  word such as @daily. It is in UTC, unless it starts with CRON_TZ=.
                minLength: 1
                type: string
              successfulHotBackupsHistoryLimit:
                default: 5
                description: SuccessfulHotBackupsHistoryLimit is how many such objects
                  are kept.
                format: int32
                minimum: 0
                type: integer
              suspend:
                default: false
                description: Suspend stops the making of HotBackups.
                type: boolean
            required:
            - hotBackupTemplate
            - schedule
            type: object
          status:
            default:
              observedGeneration: -1
            description: CronHotBackupStatus outlasts the HotBackups that it speaks
              of.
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
              lastFailure:
                description: LastFailure says why that one failed, unless the spec
                  has changed since.
                type: string
              lastFinishedTime:
                description: LastFinishedTime is when the latest HotBackup that has
                  ended was made.
                format: date-time
                type: string
              lastHandledReconcileAt:
                description: |-
                  LastHandledReconcileAt is the last value of the annotation
                  reconcile.fluxcd.io/requestedAt that was acted on.
                type: string
              lastScheduleTime:
                description: LastScheduleTime is when the latest HotBackup was made.
                format: date-time
                type: string
              matchedGeneration:
                description: |-
                  MatchedGeneration is the last generation that a resource which can change
                  was seen to match. If it differs from that one again, somebody changed it.
                format: int64
                type: integer
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation that the conditions
                  describe.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
