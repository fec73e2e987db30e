---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: reports.lockstep.gitops
spec:
  group: lockstep.gitops
  names:
    kind: Report
    listKind: ReportList
    plural: reports
    singular: report
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.shortCommit
      name: Commit
      type: string
    - jsonPath: .status.commits[0].state
      name: State
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.context
      name: Context
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.commits[0].description
      name: Description
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Report gives each commit of a source one status, for all that it changes in
          this cluster.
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
            description: ReportSpec describes a Report.
            properties:
              context:
                description: |-
                  Context names the status. It defaults to lockstep/<cluster name>. If another Report on the
                  same repository has that, or the source is an OCIRepository, this one's namespace and name follow.
                maxLength: 200
                type: string
              providerRef:
                description: ProviderRef names a Provider in this namespace, for the
                  same repository.
                properties:
                  name:
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              sourceRef:
                description: SourceRef names a GitRepository in this namespace or,
                  for a Report, an OCIRepository.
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
              suspend:
                description: Suspend stops the judging and the posting.
                type: boolean
            required:
            - providerRef
            - sourceRef
            type: object
          status:
            default:
              observedGeneration: -1
            description: ReportStatus has the verdicts, and what the next one is reckoned
              from.
            properties:
              apps:
                description: Apps are the source's apps. Of more than a hundred, it
                  has only those that a commit is judged by, or that are not healthy.
                items:
                  description: App is how a Kustomization stands at the newest commit.
                  properties:
                    affected:
                      description: Affected is set if that changed with the newest
                        commit, or since.
                      type: boolean
                    awaitedBy:
                      description: AwaitedBy is the earlier commit that changed it,
                        until that change is healthy or replaced.
                      type: string
                    cause:
                      description: Cause explains a failure.
                      type: string
                    change:
                      description: Change says what was written for it.
                      type: string
                    deleted:
                      description: Deleted names what it deleted.
                      properties:
                        count:
                          type: integer
                        names:
                          description: Names has the first three, with commas between
                            them.
                          type: string
                      required:
                      - count
                      - names
                      type: object
                    fingerprint:
                      type: string
                    generation:
                      description: Generation and Fingerprint identify what the app
                        was last asked to be.
                      format: int64
                      type: integer
                    heldSet:
                      description: HeldSet names the deletions that have been held,
                        until the app is healthy or is changed again.
                      type: string
                    isDeleted:
                      description: IsDeleted is set while the app itself is being
                        deleted.
                      type: boolean
                    mustStay:
                      description: |-
                        MustStay is set while a commit's change to it is not healthy, and no parent could remove it.
                        Deleting it by hand then fails that commit.
                      type: boolean
                    name:
                      description: Name has the namespace before it, if that is not
                        the Report's.
                      type: string
                    presumed:
                      description: |-
                        Presumed is set if only the app's own status says that the commit has changed it, and Git does
                        not. That commit waits for the app, but is not superseded when a later one changes it.
                      type: boolean
                    releasedBy:
                      description: ReleasedBy is a commit that has ended the app's
                        hold since, and so waits for the same deletions.
                      type: string
                    resumedBy:
                      description: |-
                        ResumedBy is a later commit that waits for the same change: it has resumed the app, or deletes an
                        object that the app has yet to give up.
                      type: string
                    state:
                      description: State is pending from a change until the app is
                        healthy or has failed.
                      enum:
                      - pending
                      - success
                      - failure
                      - superseded
                      type: string
                    wasHealthy:
                      description: WasHealthy is set once the app has been healthy
                        at the newest commit.
                      type: boolean
                    wasHeld:
                      description: WasHeld is set once they have been held at the
                        newest commit, which therefore does not end that hold.
                      type: boolean
                  required:
                  - fingerprint
                  - generation
                  - name
                  - state
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              archived:
                description: Archived counts the older ones that were moved to CommitRecords.
                format: int64
                type: integer
              commits:
                description: |-
                  Commits are the recent ones, and those whose verdict is yet to be posted,
                  newest first.
                items:
                  description: CommitVerdict is the verdict on one commit.
                  properties:
                    ahead:
                      description: |-
                        Ahead is set if it is green while the change of an earlier commit is not known to be healthy.
                        BrokenApps counts the apps that fail through no fault of its own.
                      type: boolean
                    artifact:
                      description: |-
                        Artifact is the revision of the last OCI artifact that was made from the commit. For an
                        artifact that names no commit, Commit is its digest, and nothing is posted.
                      type: string
                    brokenApps:
                      type: integer
                    commit:
                      type: string
                    decidedAt:
                      format: date-time
                      type: string
                    description:
                      type: string
                    earlier:
                      description: 'Earlier are the states that those apps had settled
                        in and have left: the first ten, and the last ten.'
                      items:
                        description: An EarlierOutcome is how an app was from a time
                          on, until that changed.
                        properties:
                          app:
                            type: string
                          cause:
                            type: string
                          settledAt:
                            format: date-time
                            type: string
                          state:
                            description: State is a verdict, in the words of a commit
                              status.
                            enum:
                            - pending
                            - success
                            - failure
                            - superseded
                            type: string
                        required:
                        - app
                        - settledAt
                        - state
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    fetchedAt:
                      description: FetchedAt is when the source got the commit, and
                        DecidedAt when it got its first verdict.
                      format: date-time
                      type: string
                    gated:
                      type: boolean
                    greenAt:
                      description: GreenAt is when it first was green.
                      format: date-time
                      type: string
                    moreApps:
                      type: integer
                    notApplied:
                      description: |-
                        NotApplied is set if no app was given the commit. The source has refused it or, if Gated is
                        set, its Gate has not admitted it.
                      type: boolean
                    outcomes:
                      description: |-
                        Outcomes are those of the first 50 apps that it affected or broke, failures first.
                        MoreApps counts the others.
                      items:
                        description: Outcome is what a commit came to in one app.
                        properties:
                          app:
                            type: string
                          cause:
                            description: Cause explains a failure. Held is set if
                              that is only a deletion which waits for an approval.
                            type: string
                          change:
                            description: Change sums up what was written, and Objects
                              names the first of that.
                            type: string
                          deleted:
                            description: Deleted names what was deleted.
                            properties:
                              count:
                                type: integer
                              names:
                                description: Names has the first three, with commas
                                  between them.
                                type: string
                            required:
                            - count
                            - names
                            type: object
                          held:
                            type: boolean
                          objects:
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          settledAt:
                            format: date-time
                            type: string
                          state:
                            description: State is a verdict, in the words of a commit
                              status.
                            enum:
                            - pending
                            - success
                            - failure
                            - superseded
                            type: string
                          writtenAt:
                            description: WrittenAt is the time of the first write,
                              and SettledAt when it got its state.
                            format: date-time
                            type: string
                        required:
                        - app
                        - state
                        type: object
                      type: array
                      x-kubernetes-list-type: atomic
                    posted:
                      description: |-
                        Posted is the state that the forge was last given. It is cleared when the
                        description changes, so the verdict stands there once it equals State.
                      enum:
                      - pending
                      - success
                      - failure
                      - superseded
                      type: string
                    refused:
                      description: |-
                        Refused is the forge's answer if it has refused this verdict for good. It is not
                        posted then, and not tried again.
                      type: string
                    restored:
                      type: boolean
                    rolledBack:
                      type: boolean
                    skipped:
                      description: Skipped is set if the commit came and went between
                        two polls.
                      type: boolean
                    state:
                      description: State is a verdict, in the words of a commit status.
                      enum:
                      - pending
                      - success
                      - failure
                      - superseded
                      type: string
                    supersededBy:
                      description: SupersededBy is the first commit that replaced
                        a change of this one before it was healthy.
                      type: string
                    undone:
                      description: |-
                        Undone is set if a rollback has taken it back, and RolledBack if that was because of this
                        commit. Restored is set if a rollback has gone to it.
                      type: boolean
                  required:
                  - commit
                  - description
                  - state
                  type: object
                type: array
                x-kubernetes-list-type: atomic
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
              context:
                description: Context is the name under which the statuses are posted.
                type: string
              lastHandledReconcileAt:
                description: |-
                  LastHandledReconcileAt is the last value of the annotation
                  reconcile.fluxcd.io/requestedAt that was acted on.
                type: string
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation that the conditions
                  describe.
                format: int64
                type: integer
              otherApps:
                description: OtherApps are the rest.
                properties:
                  count:
                    description: Count is how many there are.
                    type: integer
                  records:
                    description: Records is the list as JSON, compressed with gzip.
                    format: byte
                    type: string
                required:
                - count
                - records
                type: object
              shortCommit:
                description: ShortCommit is the beginning of the newest commit's name.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
