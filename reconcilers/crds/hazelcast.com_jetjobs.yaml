---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: jetjobs.hazelcast.com
spec:
  group: hazelcast.com
  names:
    kind: JetJob
    listKind: JetJobList
    plural: jetjobs
    shortNames:
    - jj
    singular: jetjob
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Status
      type: string
    - jsonPath: .status.id
      name: Id
      priority: 1
      type: string
    - jsonPath: .spec.hazelcastResourceName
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
        description: JetJob runs a jar's job on a cluster's stream engine.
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
            description: JetJobSpec says what to run, and where.
            properties:
              bucketConfig:
                description: BucketConfig needs the Platform Operator's agent, and
                  stalls a job that is yet to be submitted.
                properties:
                  bucketURI:
                    minLength: 6
                    type: string
                  secret:
                    description: Secret is the former name of secretName.
                    type: string
                  secretName:
                    description: SecretName names the Secret with the credentials.
                    type: string
                required:
                - bucketURI
                type: object
              hazelcastResourceName:
                description: HazelcastResourceName names the Hazelcast, in this namespace.
                maxLength: 253
                minLength: 1
                type: string
              initialSnapshotResourceName:
                description: |-
                  InitialSnapshotResourceName names a JetJobSnapshot. Lockstep does not serve that kind, so
                  this stalls a job that is yet to be submitted.
                maxLength: 253
                type: string
              jarName:
                description: |-
                  JarName is <ConfigMap>/<key>, or a file in the members' folder /opt/hazelcast/jetJobJars.
                  With remoteURL it is only a label.
                maxLength: 1024
                minLength: 1
                type: string
              mainClass:
                description: MainClass defaults to the one in the jar's manifest.
                maxLength: 1024
                type: string
              name:
                description: Name is the job's, and unique in its cluster. It defaults
                  to the object's name.
                maxLength: 1024
                type: string
              remoteURL:
                description: RemoteURL is where Lockstep downloads the jar from, by
                  HTTP or HTTPS.
                maxLength: 8192
                type: string
              state:
                default: Running
                description: State is what the job should be in. Restarted restarts
                  it once, and is then as Running.
                enum:
                - Running
                - Suspended
                - Canceled
                - Restarted
                type: string
            required:
            - hazelcastResourceName
            - jarName
            type: object
          status:
            default:
              observedGeneration: -1
            description: JetJobStatus holds all that is needed to go on after a restart.
            properties:
              canceled:
                description: Canceled tells a job that was canceled from one that
                  failed.
                type: boolean
              clusterId:
                description: ClusterID is that of the cluster which has the job. A
                  full restart changes it.
                type: string
              completionTime:
                format: date-time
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
              failureText:
                description: FailureText has the exceptions that ended the job, or
                  says why it could not be submitted.
                type: string
              handledGeneration:
                description: HandledGeneration is the last generation whose state
                  the job was given.
                format: int64
                type: integer
              id:
                description: ID is the one that the cluster gave the job.
                format: int64
                type: integer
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
              jarDigest:
                description: |-
                  JarDigest stands for the jar that was submitted. A job that has failed is submitted
                  again when the jar changes.
                type: string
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
              observedGeneration:
                default: -1
                description: ObservedGeneration is the generation that the conditions
                  describe.
                format: int64
                type: integer
              phase:
                description: JetJobPhase is how far a job has got.
                enum:
                - Failed
                - NotRunning
                - Starting
                - Running
                - Suspended
                - SuspendedExportingSnapshot
                - Completing
                - ExecutionFailed
                - Completed
                type: string
              replacedExecution:
                description: |-
                  ReplacedExecution is the id of the execution that was last to be restarted or resumed.
                  While the job still has that one, the request has not arrived.
                format: int64
                type: integer
              submissionTime:
                format: date-time
                type: string
              suspensionCause:
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - fieldPath: .spec
          message: 'the cluster, name, jar and main class are immutable once the job
            is submitted, unless it fails or is canceled: cancel it first, or give
            the JetJob a new name'
          rule: '!has(oldSelf.status) || has(oldSelf.status.phase) && oldSelf.status.phase
            in [''Failed'', ''ExecutionFailed''] || (!has(oldSelf.status.id) || oldSelf.status.id
            == 0) && !has(oldSelf.status.intent) || self.spec.hazelcastResourceName
            == oldSelf.spec.hazelcastResourceName && self.spec.jarName == oldSelf.spec.jarName
            && (has(self.spec.name) ? has(oldSelf.spec.name) && self.spec.name ==
            oldSelf.spec.name : !has(oldSelf.spec.name)) && (has(self.spec.mainClass)
            ? has(oldSelf.spec.mainClass) && self.spec.mainClass == oldSelf.spec.mainClass
            : !has(oldSelf.spec.mainClass)) && (has(self.spec.remoteURL) ? has(oldSelf.spec.remoteURL)
            && self.spec.remoteURL == oldSelf.spec.remoteURL : !has(oldSelf.spec.remoteURL))'
    served: true
    storage: true
    subresources:
      status: {}
