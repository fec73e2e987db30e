---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: commitrecords.lockstep.gitops
spec:
  group: lockstep.gitops
  names:
    kind: CommitRecord
    listKind: CommitRecordList
    plural: commitrecords
    singular: commitrecord
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.ownerReferences[0].name
      name: Report
      type: string
    - jsonPath: .verdict.commit
      name: Commit
      type: string
    - jsonPath: .verdict.state
      name: State
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          CommitRecord keeps a verdict that has become too old for its Report. Lockstep makes these, and
          they go with the Report.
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
          sequence:
            description: Sequence counts the records of one Report.
            format: int64
            type: integer
          verdict:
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
                description: 'Earlier are the states that those apps had settled in
                  and have left: the first ten, and the last ten.'
                items:
                  description: An EarlierOutcome is how an app was from a time on,
                    until that changed.
                  properties:
                    app:
                      type: string
                    cause:
                      type: string
                    settledAt:
                      format: date-time
                      type: string
                    state:
                      description: State is a verdict, in the words of a commit status.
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
                description: FetchedAt is when the source got the commit, and DecidedAt
                  when it got its first verdict.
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
                      description: Cause explains a failure. Held is set if that is
                        only a deletion which waits for an approval.
                      type: string
                    change:
                      description: Change sums up what was written, and Objects names
                        the first of that.
                      type: string
                    deleted:
                      description: Deleted names what was deleted.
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
                      description: State is a verdict, in the words of a commit status.
                      enum:
                      - pending
                      - success
                      - failure
                      - superseded
                      type: string
                    writtenAt:
                      description: WrittenAt is the time of the first write, and SettledAt
                        when it got its state.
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
                description: Skipped is set if the commit came and went between two
                  polls.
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
                description: SupersededBy is the first commit that replaced a change
                  of this one before it was healthy.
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
        required:
        - sequence
        - verdict
        type: object
    served: true
    storage: true
    subresources: {}
