---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: gates.lockstep.gitops
spec:
  group: lockstep.gitops
  names:
    kind: Gate
    listKind: GateList
    plural: gates
    singular: gate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.sourceRef.name
      name: Source
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Gate chooses which commit of its branch a GitRepository publishes: the newest that passes all of
          the rules.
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
            description: GateSpec has the rules. With none, each commit is admitted
              at once.
            properties:
              manual:
                description: Manual admits a commit only by `lockstep promote`.
                type: boolean
              providerRef:
                description: |-
                  ProviderRef names the Provider that is asked for the checks. It defaults to that of the
                  source's Report.
                properties:
                  name:
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              requiredChecks:
                description: RequiredChecks are the names of the statuses that must
                  be green on a commit.
                items:
                  maxLength: 255
                  minLength: 1
                  type: string
                maxItems: 20
                type: array
                x-kubernetes-list-type: atomic
              rollback:
                description: |-
                  Rollback goes back to the last healthy commit when one turns red after it has changed the
                  cluster. It needs a Report.
                type: boolean
              soak:
                description: |-
                  Soak is how long the checks must have been green. Without checks, it is how long the commit
                  must have been on the branch.
                pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h)){1,4}$
                type: string
              sourceRef:
                description: SourceRef names a GitRepository in this namespace, which
                  must follow a branch.
                properties:
                  kind:
                    description: Kind is GitRepository unless it is given.
                    enum:
                    - GitRepository
                    - OCIRepository
                    type: string
                  name:
                    minLength: 1
                    type: string
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: a Gate keeps its source; make another Gate
                  rule: self.name == oldSelf.name
                - message: a Gate needs a GitRepository
                  rule: '!has(self.kind) || self.kind == ''GitRepository'''
              suspend:
                description: Suspend keeps the admitted commit. Only `lockstep promote`
                  and `lockstep rollback` change it.
                type: boolean
              windows:
                description: |-
                  Windows say when commits are admitted: within none that denies and, if any allows, within one
                  of those.
                items:
                  description: A Window is a time that recurs. It follows the clocks
                    of its time zone.
                  properties:
                    action:
                      description: WindowAction is what a window does to the commits
                        that wait.
                      enum:
                      - allow
                      - deny
                      type: string
                    duration:
                      pattern: ^([0-9]{1,5}(\.[0-9]+)?(ms|s|m|h)){1,4}$
                      type: string
                    schedule:
                      description: Schedule says when it begins, in the five fields
                        of cron.
                      maxLength: 200
                      minLength: 1
                      type: string
                    timeZone:
                      description: TimeZone is a name such as Europe/Berlin. It defaults
                        to UTC.
                      maxLength: 100
                      type: string
                  required:
                  - action
                  - duration
                  - schedule
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-type: atomic
            required:
            - sourceRef
            type: object
          status:
            default:
              observedGeneration: -1
            description: GateStatus has the commit that the source may publish, and
              those that it may not.
            properties:
              admitted:
                description: Admitted is the commit that the source publishes.
                properties:
                  at:
                    format: date-time
                    type: string
                  by:
                    description: By is the person who asked for it, if one did.
                    type: string
                  commit:
                    type: string
                  from:
                    description: From is the commit that was admitted before.
                    type: string
                  reason:
                    description: AdmissionReason says how a commit has come through
                      a Gate.
                    enum:
                    - Inherited
                    - Passed
                    - Promoted
                    - RolledBack
                    type: string
                required:
                - at
                - commit
                - reason
                type: object
              conditions:
                description: |-
                  Conditions say whether Lockstep can do what the spec asks, and not how a
                  commit or a pull request fares.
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
              followed:
                description: Followed is a digest of the repository and the ref that
                  the admitted commit was chosen from.
                type: string
              lastHandledReconcileAt:
                description: |-
                  LastHandledReconcileAt is the last value of the annotation
                  reconcile.fluxcd.io/requestedAt that was acted on.
                type: string
              lastRequest:
                description: LastRequest is the answer to the last promotion or rollback
                  that a person asked for.
                properties:
                  id:
                    type: string
                  refusal:
                    description: Refusal is empty if the commit was admitted.
                    type: string
                required:
                - id
                type: object
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation that the conditions
                  describe.
                format: int64
                type: integer
              overrides:
                description: Overrides are the last 50 promotions and rollbacks, newest
                  first.
                items:
                  description: An Admission is a commit's way through a Gate.
                  properties:
                    at:
                      format: date-time
                      type: string
                    by:
                      description: By is the person who asked for it, if one did.
                      type: string
                    commit:
                      type: string
                    from:
                      description: From is the commit that was admitted before.
                      type: string
                    reason:
                      description: AdmissionReason says how a commit has come through
                        a Gate.
                      enum:
                      - Inherited
                      - Passed
                      - Promoted
                      - RolledBack
                      type: string
                  required:
                  - at
                  - commit
                  - reason
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              rollbackSince:
                description: RollbackSince is when spec.rollback was set. A commit
                  that had its verdict before is left alone.
                format: date-time
                type: string
              tip:
                description: Tip is the newest commit of the branch.
                type: string
              undone:
                description: |-
                  Undone are the last 100 commits that a rollback has taken back. No rule admits one again that
                  is at fault, or has such a commit beneath it.
                items:
                  description: An UndoneCommit was admitted before a rollback went
                    back behind it.
                  properties:
                    atFault:
                      description: AtFault is set if the rollback was because of this
                        commit.
                      type: boolean
                    by:
                      type: string
                    commit:
                      type: string
                    to:
                      description: To is the commit that the rollback went to, and
                        By the person who asked for it, if one did.
                      type: string
                  required:
                  - commit
                  - to
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              waiting:
                description: Waiting are the commits after the admitted one, newest
                  first and at most 100.
                items:
                  description: A WaitingCommit has yet to pass a rule.
                  properties:
                    checks:
                      type: string
                    commit:
                      type: string
                    for:
                      description: For is what it waits for, and Until when that will
                        end, if that is known.
                      type: string
                    greenSince:
                      description: GreenSince is when the soak began. Checks identifies
                        the statuses that were green then.
                      format: date-time
                      type: string
                    since:
                      description: Since is when the Gate first saw it.
                      format: date-time
                      type: string
                    until:
                      format: date-time
                      type: string
                  required:
                  - commit
                  - for
                  - since
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
